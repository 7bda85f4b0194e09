#include "check/shadow/written.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_MAPPED_BYTES = 64 << 10 };

static uint64_t shadow_bytes(uint64_t size) {
    return size + divide_up(size, WRITTEN_PAGE_BYTES);
}

void written_create(struct written *written, uint64_t size) {
    void *bits = size < SMALLEST_MAPPED_BYTES
                     ? allocate_zeroed(1, shadow_bytes(size) + 1)
                     : mmap(NULL, shadow_bytes(size), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bits == MAP_FAILED) bits = allocate_zeroed(1, SIZE_MAX); // says that memory ran out
    *written = (struct written){size, bits, false, (_Atomic(bool) *)((char *)bits + size)};
}

void written_release(struct written *written) {
    if (written->size < SMALLEST_MAPPED_BYTES)
        free(written->bits);
    else
        munmap(written->bits, shadow_bytes(written->size));
    *written = (struct written){0};
}

static bool is_filled(const struct written *written, uint64_t offset) {
    return !written->bits || atomic_load_explicit(&written->filled[offset / WRITTEN_PAGE_BYTES],
                                                  memory_order_acquire);
}

// How many of `size` bytes lie in the page of `offset`.
static uint64_t within_page(uint64_t offset, uint64_t size) {
    return min_u64(size, WRITTEN_PAGE_BYTES - offset % WRITTEN_PAGE_BYTES);
}

static bool all_set(const uint8_t *bits, uint64_t size) {
    return bits[0] == UINT8_MAX && memcmp(bits, bits + 1, size - 1) == 0;
}

// Spells a filled page out in `bits`, so that part of it can become unwritten.
static void unfill(struct written *written, uint64_t offset) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (written->whole) written->whole = false;
    if (!is_filled(written, offset)) return;
    pthread_mutex_lock(&lock);
    offset -= offset % WRITTEN_PAGE_BYTES;
    if (is_filled(written, offset)) {
        memset(written->bits + offset, UINT8_MAX, within_page(offset, written->size - offset));
        written->filled[offset / WRITTEN_PAGE_BYTES] = false;
    }
    pthread_mutex_unlock(&lock);
}

void written_fill(struct written *written, uint64_t offset, uint64_t size) {
    if (written->whole) return;
    bool covers = size == written->size;
    for (uint64_t part; written->bits && size; offset += part, size -= part) {
        part = within_page(offset, size);
        if (is_filled(written, offset)) continue;
        if (part == WRITTEN_PAGE_BYTES)
            written->filled[offset / WRITTEN_PAGE_BYTES] = true;
        else
            memset(written->bits + offset, UINT8_MAX, part);
    }
    if (covers) written->whole = true;
}

bool written_surely(const struct written *written, uint64_t offset, uint64_t size) {
    if (written->whole) return true;
    if (size > WRITTEN_PAGE_BYTES) return false;
    for (uint64_t part; size; offset += part, size -= part) {
        part = within_page(offset, size);
        if (!is_filled(written, offset) && !all_set(written->bits + offset, part)) return false;
    }
    return true;
}

void written_copy(struct written *target, uint64_t target_offset, const struct written *source,
                  uint64_t source_offset, uint64_t size) {
    if (source->whole || !source->bits) {
        written_fill(target, target_offset, size);
        return;
    }
    for (uint64_t part; target->bits && size; size -= part) {
        part = within_page(target_offset, size);
        if (written_surely(source, source_offset, part)) {
            written_fill(target, target_offset, part);
        } else {
            part = within_page(source_offset, part);
            unfill(target, target_offset);
            if (is_filled(source, source_offset))
                memset(target->bits + target_offset, UINT8_MAX, part);
            else
                memmove(target->bits + target_offset, source->bits + source_offset, part);
        }
        target_offset += part;
        source_offset += part;
    }
}

bool written_load(const struct written *written, uint64_t offset, uint32_t size,
                  uint8_t *unwritten) {
    if (written_surely(written, offset, size)) return false;
    uint8_t any = 0; // another worker may have written the bytes just now
    for (uint32_t i = 0; i < size; i++) {
        unwritten[i] = is_filled(written, offset + i) ? 0 : (uint8_t)~written->bits[offset + i];
        any |= unwritten[i];
    }
    return any != 0;
}

void written_store(struct written *written, uint64_t offset, uint32_t size,
                   const uint8_t *unwritten) {
    if (!written->bits) return;
    unfill(written, offset);
    unfill(written, offset + size - 1);
    for (uint32_t i = 0; i < size; i++) written->bits[offset + i] = (uint8_t)~unwritten[i];
}

void written_find_holes(const struct written *written, struct span range, size_t limit,
                        struct spans *holes) {
    for (uint64_t at = range.start, end; at < range.end && holes->count < limit; at = end) {
        end = at + within_page(at, range.end - at);
        if (is_filled(written, at)) continue;
        for (const uint8_t *hole; at < end && (hole = memchr(written->bits + at, 0, end - at));) {
            uint64_t start = at = (uint64_t)(hole - written->bits);
            while (at < end && !written->bits[at]) at++;
            spans_add(holes, start, at);
        }
    }
}
