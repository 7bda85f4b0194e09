#include "cli/build/cache.h"

#include "support/cache_folder.h"
#include "support/file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define BUILD_CACHE_BYTES (UINT64_C(512) << 20)

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static const char *checksum(struct arena *arena, const struct text *bytes) {
    XXH128_hash_t hash = XXH3_128bits(text_string(bytes), bytes->length);
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static const char *stamp_of(struct arena *arena, const struct stat *status) {
    return arena_format(arena, "%jx-%jx-%" PRIx64 "-%" PRIx64, (uintmax_t)status->st_ino,
                        (uintmax_t)status->st_size, nanoseconds(status->st_mtim),
                        nanoseconds(status->st_ctim));
}

const char *build_cache_stamp(struct arena *arena, const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 ? stamp_of(arena, &status) : NULL;
}

struct build_cache build_cache_open(struct arena *arena, const struct text *key) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct build_cache cache = {arena, cache_folder(arena, "programs"), NULL, nanoseconds(now)};
    if (cache.folder)
        cache.manifest = arena_format(arena, "%s/%s.manifest", cache.folder, checksum(arena, key));
    return cache;
}

static bool same_text(const char *left, const char *right) {
    return left && right && strcmp(left, right) == 0;
}

static bool headers_are_unchanged(struct arena *arena, const struct record *manifest) {
    const char *header = NULL;
    FOR_EACH_ITEM (field, &manifest->fields) {
        if (strcmp(field->key, "header") == 0) header = field->value;
        if (strcmp(field->key, "stamp") == 0 &&
            !same_text(field->value, build_cache_stamp(arena, header)))
            return false;
    }
    return true;
}

static bool product_is_whole(struct arena *arena, const char *path, const char *expected) {
    struct text contents = {0};
    struct error ignored;
    bool whole = access(path, X_OK) == 0 &&
                 file_read(path, BUILD_CACHE_BYTES, &contents, &ignored) &&
                 same_text(checksum(arena, &contents), expected);
    text_release(&contents);
    return whole;
}

bool build_cache_find(const struct build_cache *cache, struct built *built) {
    struct text line = {0};
    struct error ignored;
    struct record manifest;
    bool readable = cache->folder &&
                    file_read(cache->manifest, BUILD_CACHE_BYTES, &line, &ignored) &&
                    record_parse(cache->arena, line.bytes, line.length, &manifest);
    text_release(&line);
    const char *product = readable ? record_get(&manifest, "product") : NULL;
    if (!product || !headers_are_unchanged(cache->arena, &manifest)) return false;
    const char *path = arena_format(cache->arena, "%s/%s", cache->folder, product);
    if (!product_is_whole(cache->arena, path, record_get(&manifest, "checksum"))) return false;
    cache_folder_touch(cache->manifest);
    cache_folder_touch(path_folder(cache->arena, path));
    *built = (struct built){path, (unsigned)record_number(&manifest, "architecture")};
    return true;
}

// False if a header changed during the build, when nobody knows which version was read.
static bool list_headers(const struct build_cache *cache, const struct words *headers,
                         struct text *manifest) {
    FOR_EACH_ITEM (header, headers) {
        struct stat status;
        if (stat(*header, &status) != 0 || nanoseconds(status.st_ctim) > cache->opened_ns)
            return false;
        record_add(manifest, "header", *header);
        record_add(manifest, "stamp", stamp_of(cache->arena, &status));
    }
    return true;
}

// Each product gets a folder of its own, so none is ever replaced under a run that is using it.
bool build_cache_store(const struct build_cache *cache, const char *name,
                       const struct words *headers, struct built *built) {
    if (!cache->folder) return false;
    struct arena *arena = cache->arena;
    const char *product =
        arena_format(arena, "%d-%" PRIx64 "/%s", getpid(), cache->opened_ns, name);
    const char *path = arena_format(arena, "%s/%s", cache->folder, product);
    struct text manifest = {0}, contents = {0};
    struct error ignored;
    record_begin(&manifest, "build");
    bool kept = list_headers(cache, headers, &manifest) &&
                file_read(built->path, BUILD_CACHE_BYTES / 4, &contents, &ignored) &&
                folder_create(path_folder(arena, path), &ignored) &&
                file_replace(path, contents.bytes, contents.length, &ignored) &&
                chmod(path, 0700) == 0 && access(path, X_OK) == 0;
    record_add_number(&manifest, "architecture", built->architecture);
    record_add(&manifest, "product", product);
    record_add(&manifest, "checksum", checksum(arena, &contents));
    kept = kept && file_replace(cache->manifest, manifest.bytes, manifest.length, &ignored);
    if (kept)
        built->path = path;
    else
        path_remove(path_folder(arena, path));
    cache_folder_trim(cache->folder, BUILD_CACHE_BYTES);
    text_release(&manifest);
    text_release(&contents);
    return kept;
}
