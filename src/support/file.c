#include "support/file.h"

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
    char buffer[4096]; // a program's thread may have a small stack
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
    struct stat status;
    bool too_large = fstat(descriptor, &status) == 0 && (uint64_t)status.st_size > limit;
    bool done = !too_large && file_read_all(descriptor, limit, contents);
    if (too_large || (!done && errno == EFBIG))
        error_set(error, "cannot read %s: it has more than %zu bytes", path, limit);
    else if (!done)
        fail(error, "read", path);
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

bool file_path_of(int descriptor, struct descriptor_path *path) {
    char self[24] = ""; // in a container, /proc may not number processes as getpid does
    if (readlink("/proc/self", self, sizeof self - 1) < 0) return false;
    snprintf(path->text, sizeof path->text, "/proc/%s/fd/%d", self, descriptor);
    return true;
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

bool path_has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

char *folder_of_user(struct arena *arena, const char *variable, const char *under_home) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/') return arena_format(arena, "%s/heddle", base);
    return home && *home == '/' ? arena_format(arena, "%s/%s/heddle", home, under_home) : NULL;
}
