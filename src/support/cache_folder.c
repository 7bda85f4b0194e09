#include "support/cache_folder.h"

#include "support/file.h"
#include "support/list.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
