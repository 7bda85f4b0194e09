// An entry is the object followed by a hash of the key and the object, so a file that is cut short,
// damaged or misnamed is never loaded. Entries appear by renaming, so processes need no locks.
// They are spread over folders that each hold a share of the limit, so trimming reads few names.
#include "cache/store.h"

#include "support/cache_folder.h"
#include "support/file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

enum { SHARDS = 16 };

static char *entry_path(struct arena *arena, const struct store *store, struct cache_key key) {
    return arena_format(arena, "%s/%x/%016" PRIx64 "%016" PRIx64, store->folder,
                        (unsigned)(key.low % SHARDS), key.high, key.low);
}

static bool remove_seal(struct cache_key key, struct text *entry) {
    if (entry->length < sizeof key) return false;
    entry->length -= sizeof key;
    struct cache_key seal = key_with_bytes(key, entry->bytes, entry->length);
    bool sound = memcmp(&seal, entry->bytes + entry->length, sizeof seal) == 0;
    entry->bytes[entry->length] = '\0';
    return sound;
}

bool store_find(const struct store *store, struct cache_key key, struct text *object) {
    if (!store->folder) return false;
    struct arena arena = {0};
    struct error ignored;
    const char *path = entry_path(&arena, store, key);
    bool found =
        file_read(path, store->limit / SHARDS, object, &ignored) && remove_seal(key, object);
    if (found)
        cache_folder_touch(path);
    else
        text_release(object);
    arena_release(&arena);
    return found;
}

// Writing past `ulimit -f` would send the user's program a fatal signal.
static bool may_write(const struct store *store, uint64_t size) {
    struct rlimit file_size;
    return store->folder && size <= store->limit / SHARDS &&
           getrlimit(RLIMIT_FSIZE, &file_size) == 0 && size <= file_size.rlim_cur;
}

void store_keep(const struct store *store, struct cache_key key, const struct text *object) {
    if (!may_write(store, object->length + sizeof key)) return;
    struct cache_key seal = key_with_bytes(key, object->bytes, object->length);
    struct text entry = {0};
    text_append(&entry, object->bytes, object->length);
    text_append(&entry, &seal, sizeof seal);

    struct arena arena = {0};
    struct error ignored;
    const char *path = entry_path(&arena, store, key);
    const char *shard = path_folder(&arena, path);
    if (folder_create(shard, &ignored) && file_replace(path, entry.bytes, entry.length, &ignored))
        cache_folder_trim(shard, store->limit / SHARDS);
    arena_release(&arena);
    text_release(&entry);
}
