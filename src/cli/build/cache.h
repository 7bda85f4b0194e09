// Keeps built programs.
//
// A key covers all that Heddle can read before a build. Its manifest, written last, lists the state
// of every header that the compiler went on to read, and the product with its checksum. Anything
// amiss is a miss.
#pragma once

#include "cli/command.h"

struct built {
    const char *path;
    unsigned architecture;
};

struct build_cache {
    struct arena *arena;
    const char *folder; // null: nothing is kept
    const char *manifest;
    uint64_t opened_ns; // on the clock that stamps files
};

struct build_cache build_cache_open(struct arena *arena, const struct text *key);
bool build_cache_find(const struct build_cache *cache, struct built *built);
// Copies the product in, and points `built` at the copy. False if it could not be kept.
bool build_cache_store(const struct build_cache *cache, const char *name,
                       const struct words *headers, struct built *built);

// Changes whenever the file does. Null for a file that is missing.
const char *build_cache_stamp(struct arena *arena, const char *path);
