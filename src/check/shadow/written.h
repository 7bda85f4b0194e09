// Which bits of an allocation have been written.
//
// The shadow is as large as the allocation but backed lazily, and a page that the host fills whole
// is one flag. Threads may work on different bytes at the same time.
#pragma once

#include "check/memory/spans.h"

enum { WRITTEN_PAGE_BYTES = 4096 };

// Zeroed, it stands for memory that is not followed: all of it counts as written.
struct written {
    uint64_t size;
    uint8_t *bits;         // set once written
    _Atomic bool whole;    // one fill has covered it all, and nothing has undone that
    _Atomic(bool) *filled; // by page: all written, whatever `bits` says
};

// Nothing is written at first.
void written_create(struct written *written, uint64_t size);
void written_release(struct written *written);

void written_fill(struct written *written, uint64_t offset, uint64_t size);
void written_copy(struct written *target, uint64_t target_offset, const struct written *source,
                  uint64_t source_offset, uint64_t size);

// In `unwritten` a set bit was never written. A load returns whether it set any, and may leave
// the array alone where it returns false.
bool written_load(const struct written *written, uint64_t offset, uint32_t size,
                  uint8_t *unwritten);
void written_store(struct written *written, uint64_t offset, uint32_t size,
                   const uint8_t *unwritten);
static inline void written_prefetch(const struct written *written, uint64_t offset) {
    if (!written->filled[offset / WRITTEN_PAGE_BYTES]) __builtin_prefetch(written->bits + offset);
}
// A quick test that may wrongly say no.
bool written_surely(const struct written *written, uint64_t offset, uint64_t size);
// Adds the offsets of the bytes in which no bit was written, until there are `limit` spans.
void written_find_holes(const struct written *written, struct span range, size_t limit,
                        struct spans *holes);
