// Reads fat binaries. Every size in them is checked before it is used.
#include "binary/fatbin.h"

#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

struct container_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t content_size;
};

struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size, options_offset;
    uint16_t minor_version, major_version;
    uint32_t architecture;
    uint32_t name_offset, name_length;
    uint64_t flags;
    uint64_t reserved;
    uint64_t decompressed_size;
};

struct wrapper {
    uint32_t magic, version;
    const void *container;
    const void *const *linked_objects; // version 2: ends with null
};

enum { KIND_PTX = 1, KIND_CUBIN = 2, LINKED_WRAPPER_VERSION = 2 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_SPECIFIC = 0x100000 };
enum { MAX_ENTRIES = 1 << 16 };

static bool damaged(struct error *error, const char *detail) {
    error_set(error, "the program's fat binary is damaged: %s", detail);
    return error_help(error, "build the program again");
}

// Returns the bytes that the entry takes up, or 0.
static size_t read_entry(const uint8_t *bytes, size_t left, struct fatbin_entry *entry) {
    struct entry_header header;
    if (left < sizeof header) return 0;
    memcpy(&header, bytes, sizeof header);
    if (header.header_size < sizeof header || header.header_size > left ||
        header.padded_size > left - header.header_size)
        return 0;
    *entry = (struct fatbin_entry){
        .architecture = header.architecture,
        .specific = header.flags & FLAG_SPECIFIC,
        .stored = bytes + header.header_size,
        .stored_size = header.padded_size,
        .size = header.padded_size,
    };
    if (header.kind == KIND_PTX) entry->kind = FATBIN_PTX;
    if (header.kind == KIND_CUBIN) entry->kind = FATBIN_CUBIN;
    if (header.flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        if (header.compressed_size > header.padded_size) return 0;
        entry->compression = header.flags & FLAG_ZSTD ? FATBIN_ZSTD : FATBIN_LZ4;
        entry->stored_size = header.compressed_size;
        entry->size = header.decompressed_size;
    }
    return header.header_size + header.padded_size;
}

bool fatbin_read(struct arena *arena, const void *bytes, size_t limit, struct fatbin *fatbin,
                 struct error *error) {
    struct container_header header;
    *fatbin = (struct fatbin){0};
    if (!bytes || limit < sizeof header) return damaged(error, "its header is cut short");
    memcpy(&header, bytes, sizeof header);
    if (header.magic != FATBIN_MAGIC) return damaged(error, "it does not start as one should");
    if (header.header_size < sizeof header || header.header_size > limit ||
        header.content_size > limit - header.header_size)
        return damaged(error, "it is shorter than its header says");
    fatbin->size = header.header_size + header.content_size;
    for (size_t offset = header.header_size; offset < fatbin->size;) {
        struct fatbin_entry entry;
        size_t size = read_entry((const uint8_t *)bytes + offset, fatbin->size - offset, &entry);
        if (!size) return damaged(error, "an entry runs past its end");
        if (fatbin->entries.count == MAX_ENTRIES) return damaged(error, "it has too many entries");
        LIST_PUSH(arena, &fatbin->entries, entry);
        offset += size;
    }
    return true;
}

static bool add_unit(struct arena *arena, const void *bytes, size_t limit, struct fatbin_set *set,
                     struct error *error) {
    struct fatbin unit;
    if (!fatbin_read(arena, bytes, limit, &unit, error)) return false;
    LIST_PUSH(arena, &set->units, unit);
    return true;
}

// An object is named by its container, or by a wrapper of its own.
static const void *container_of(const void *object) {
    const struct wrapper *wrapper = object;
    return wrapper->magic == FATBIN_WRAPPER_MAGIC ? wrapper->container : object;
}

bool fatbin_read_wrapper(struct arena *arena, const void *wrapper, struct fatbin_set *set,
                         struct error *error) {
    *set = (struct fatbin_set){0};
    if (!wrapper) return damaged(error, "it is missing");
    if (!add_unit(arena, container_of(wrapper), PTRDIFF_MAX, set, error)) return false;
    const struct wrapper *fields = wrapper;
    if (fields->magic != FATBIN_WRAPPER_MAGIC || fields->version != LINKED_WRAPPER_VERSION)
        return true;
    for (const void *const *object = fields->linked_objects; object && *object; object++)
        if (!add_unit(arena, container_of(*object), PTRDIFF_MAX, set, error)) return false;
    return true;
}

static bool accepts(unsigned architecture, const struct fatbin_entry *entry) {
    if (entry->specific) return entry->architecture == architecture;
    if (entry->kind == FATBIN_CUBIN && entry->architecture / 10 != architecture / 10) return false;
    return entry->architecture <= architecture;
}

static const struct fatbin_entry *newest_accepted(const struct fatbin *fatbin,
                                                  enum fatbin_kind kind, unsigned architecture) {
    const struct fatbin_entry *best = NULL;
    FOR_EACH_ITEM (entry, &fatbin->entries) {
        if (entry->kind != kind || !accepts(architecture, entry)) continue;
        // Of two for one architecture, the plain one uses fewer instructions that Heddle lacks.
        if (!best || entry->architecture > best->architecture ||
            (entry->architecture == best->architecture && best->specific))
            best = entry;
    }
    return best;
}

const struct fatbin_entry *fatbin_choose_ptx(const struct fatbin *fatbin, unsigned architecture) {
    const struct fatbin_entry *best = newest_accepted(fatbin, FATBIN_PTX, architecture);
    if (best) return best;
    FOR_EACH_ITEM (entry, &fatbin->entries)
        if (entry->kind == FATBIN_PTX && (!best || entry->architecture < best->architecture))
            best = entry;
    return best;
}

const struct fatbin_entry *fatbin_choose_cubin(const struct fatbin *fatbin, unsigned architecture) {
    return newest_accepted(fatbin, FATBIN_CUBIN, architecture);
}

static bool decompress(const struct fatbin_entry *entry, char *contents) {
    switch (entry->compression) {
    case FATBIN_ZSTD:
        return ZSTD_decompress(contents, entry->size, entry->stored, entry->stored_size) ==
               entry->size;
    case FATBIN_LZ4:
        return entry->stored_size <= INT32_MAX &&
               LZ4_decompress_safe((const char *)entry->stored, contents, (int)entry->stored_size,
                                   (int)entry->size) == (int)entry->size;
    default: memcpy(contents, entry->stored, entry->size); return true;
    }
}

char *fatbin_extract(const struct fatbin_entry *entry, size_t *length, struct error *error) {
    if (entry->size > FATBIN_MAX_ENTRY_BYTES) {
        error_set(error, "an entry of %zu bytes in the fat binary is above the limit of %" PRIu64,
                  entry->size, FATBIN_MAX_ENTRY_BYTES);
        error_help(error, "split the source file that it comes from");
        return NULL;
    }
    char *contents = malloc(entry->size + 1);
    if (!contents) {
        error_set(error, "there is no memory for an entry of %zu bytes in the fat binary",
                  entry->size);
        return NULL;
    }
    if (!decompress(entry, contents)) {
        free(contents);
        damaged(error, "an entry does not decompress");
        return NULL;
    }
    contents[entry->size] = '\0';
    *length = entry->kind == FATBIN_PTX ? strlen(contents) : entry->size;
    return contents;
}
