// The user's private cache: where it is, and how it is kept to a size.
#pragma once

#include "support/arena.h"

// The folder `name` in $HEDDLE_CACHE_DIR, $XDG_CACHE_HOME/heddle or ~/.cache/heddle, created if
// need be. Null if that fails or others could write there: carry on without a cache.
char *cache_folder(struct arena *arena, const char *name);
// Marks an entry (a file or a folder) as just used.
void cache_folder_touch(const char *entry);
// Removes the entries used longest ago until the rest fit in `limit` bytes. Call it after storing.
void cache_folder_trim(const char *folder, uint64_t limit);
