#include "code/bundle.h"

#include "binary/cubin.h"
#include "cache/store.h"
#include "support/cache_folder.h"

#include <string.h>

enum { DISK_LIMIT = 1 << 30 };

struct bundle_header {
    char magic[sizeof BUNDLE_MAGIC];
    uint64_t size;
};

// The name and the bytes follow, each with a zero byte.
struct part_header {
    uint32_t kind, name_length;
    uint64_t size;
};

void bundle_add(struct text *bundle, struct bundle_part part) {
    struct bundle_header header = {BUNDLE_MAGIC, 0};
    const char *name = part.name ? part.name : "";
    if (!bundle->length) text_append(bundle, &header, sizeof header);
    text_append(bundle, &(struct part_header){part.kind, (uint32_t)strlen(name), part.size},
                sizeof(struct part_header));
    text_append(bundle, name, strlen(name) + 1);
    text_append(bundle, part.bytes, part.size);
    text_append(bundle, "", 1);
    header.size = bundle->length;
    memcpy(bundle->bytes, &header, sizeof header);
}

size_t bundle_size(const char *bundle) {
    struct bundle_header header;
    memcpy(&header, bundle, sizeof header);
    return header.size;
}

bool bundle_next(const char *bundle, size_t size, size_t *cursor, struct bundle_part *part) {
    struct part_header header;
    size_t at = max_u64(*cursor, sizeof(struct bundle_header)) + sizeof header;
    if (at > size) return false;
    memcpy(&header, bundle + at - sizeof header, sizeof header);
    if (header.size > size || header.name_length + header.size + 2 > size - at) return false;
    *part = (struct bundle_part){header.kind, bundle + at, bundle + at + header.name_length + 1,
                                 header.size};
    *cursor = at + header.name_length + header.size + 2;
    return !part->name[header.name_length] && !part->bytes[part->size];
}

// A cubin may be padded on its way to the driver.
static struct cache_key key_of(const void *product, size_t size) {
    size_t extent = cubin_extent((struct cubin){product, size});
    return key_with_bytes((struct cache_key){0}, product, extent ? min_u64(extent, size) : size);
}

void bundle_keep(const void *product, size_t size, const struct text *bundle) {
    struct arena arena = {0};
    store_keep(&(struct store){cache_folder(&arena, "ptx"), DISK_LIMIT}, key_of(product, size),
               bundle);
    arena_release(&arena);
}

bool bundle_find(const void *product, size_t size, struct text *bundle) {
    struct arena arena = {0};
    bool found = store_find(&(struct store){cache_folder(&arena, "ptx"), DISK_LIMIT},
                            key_of(product, size), bundle);
    arena_release(&arena);
    return found;
}
