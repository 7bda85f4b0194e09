#include "support/file.h"

#include "support/list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(struct error *error, const char *action, const char *path) {
    return error_set(error, "cannot %s %s: %s", action, path, strerror(errno));
}

bool file_read_all(int descriptor, size_t limit, struct text *contents) {
    char buffer[16384];
    for (size_t total = 0;;) {
        ssize_t length = read(descriptor, buffer, sizeof buffer);
        if (length < 0 && errno == EINTR) continue;
        if (length < 0) return false;
        total += (size_t)length;
        if (total > limit) {
            errno = EFBIG;
            return false;
        }
        text_append(contents, buffer, (size_t)length);
        if (length == 0) return true;
    }
}

bool file_read(const char *path, size_t limit, struct text *contents, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail(error, "read", path);
    bool done = file_read_all(descriptor, limit, contents) || fail(error, "read", path);
    close(descriptor);
    return done;
}

bool file_write_all(int descriptor, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

static bool write_and_close(int descriptor, const void *bytes, size_t length) {
    if (descriptor < 0) return false;
    bool written = file_write_all(descriptor, bytes, length);
    return close(descriptor) == 0 && written;
}

// /dev/stdout may lead to a regular file that the shell has open, which must not be replaced.
static bool is_stream(const char *path, const struct stat *status) {
    return !S_ISREG(status->st_mode) || strncmp(path, "/dev/std", 8) == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

bool file_replace(const char *path, const void *bytes, size_t length, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_stream(path, &status))
        return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), bytes, length) ||
               fail(error, "write", path);
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    struct arena arena = {0};
    const char *temporary = arena_format(&arena, "%s/.heddle-%d-%" PRIx64,
                                         path_folder(&arena, target), gettid(), now_ns());
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 && exists) fchmod(descriptor, status.st_mode & 0777);
    bool done = write_and_close(descriptor, bytes, length) && rename(temporary, target) == 0;
    if (!done) {
        fail(error, "write", path);
        unlink(temporary);
    }
    arena_release(&arena);
    return done;
}

int file_in_memory(void) {
    int first = memfd_create("heddle", MFD_CLOEXEC);
    if (first < 0 || first > STDERR_FILENO) return first;
    int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return moved;
}

bool folder_create(const char *path, struct error *error) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST) return true;
    if (errno != ENOENT || !strchr(path, '/')) return fail(error, "create", path);
    struct arena arena = {0};
    bool parent_made = folder_create(path_folder(&arena, path), error);
    arena_release(&arena);
    return parent_made &&
           (mkdir(path, 0700) == 0 || errno == EEXIST || fail(error, "create", path));
}

char *folder_temporary(struct arena *arena, struct error *error) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || *parents[i] != '/') continue;
        char *path = arena_format(arena, "%s/heddle-XXXXXX", parents[i]);
        if (mkdtemp(path)) return path;
    }
    fail(error, "create a folder in", "/tmp");
    error_help(error, "set TMPDIR to a folder that you can write to");
    return NULL;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *position) {
    (void)status, (void)type, (void)position;
    remove(path);
    return 0;
}

void path_remove(const char *path) {
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *path_folder(struct arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) return arena_string(arena, ".", 1);
    return arena_string(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *folder_of_user(struct arena *arena, const char *variable, const char *under_home) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/') return arena_format(arena, "%s/heddle", base);
    return home && *home == '/' ? arena_format(arena, "%s/%s/heddle", home, under_home) : NULL;
}

// Cached code is run, so nobody else may be able to put any there.
static bool is_private(const char *folder) {
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

char *cache_folder(struct arena *arena, const char *name) {
    const char *root = getenv("HEDDLE_CACHE_DIR");
    if (!root || !*root) root = folder_of_user(arena, "XDG_CACHE_HOME", ".cache");
    if (!root) return NULL;
    const char *folder = arena_format(arena, "%s/%s", root, name);
    struct error ignored;
    char absolute[PATH_MAX];
    if (!folder_create(folder, &ignored) || !realpath(folder, absolute) || !is_private(absolute))
        return NULL;
    return arena_string(arena, absolute, strlen(absolute));
}

void cache_folder_touch(const char *entry) {
    utimensat(AT_FDCWD, entry, NULL, 0);
}

struct cache_entry {
    const char *path;
    uint64_t bytes, used_ns;
};

struct cache_listing {
    LIST_OF(struct cache_entry) entries;
    uint64_t bytes;
};

static struct cache_listing list_entries(struct arena *arena, const char *folder) {
    struct cache_listing listing = {0};
    DIR *stream = opendir(folder);
    if (!stream) return listing;
    for (const struct dirent *item; (item = readdir(stream));) {
        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0) continue;
        struct cache_entry entry = {.path = arena_format(arena, "%s/%s", folder, item->d_name)};
        struct stat status;
        if (lstat(entry.path, &status) != 0) continue;
        entry.bytes = S_ISDIR(status.st_mode) ? list_entries(arena, entry.path).bytes
                                              : (uint64_t)status.st_size;
        entry.used_ns = (uint64_t)(status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec);
        listing.bytes += entry.bytes;
        LIST_PUSH(arena, &listing.entries, entry);
    }
    closedir(stream);
    return listing;
}

static int oldest_first(const void *left, const void *right) {
    const struct cache_entry *a = left, *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

void cache_folder_trim(const char *folder, uint64_t limit) {
    struct arena arena = {0};
    struct cache_listing listing = list_entries(&arena, folder);
    if (listing.bytes > limit)
        qsort(listing.entries.items, listing.entries.count, sizeof *listing.entries.items,
              oldest_first);
    for (size_t i = 0; listing.bytes > limit; i++) {
        path_remove(listing.entries.items[i].path);
        listing.bytes -= listing.entries.items[i].bytes;
    }
    arena_release(&arena);
}
