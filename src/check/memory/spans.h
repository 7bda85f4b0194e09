// Sets of bytes, as sorted ranges that do not touch. A zeroed set is empty.
#pragma once

#include "support/list.h"

struct span {
    uint64_t start, end;
};

struct spans {
    struct span *items;
    size_t count, capacity;
};

// `start` must not lie before that of the last span.
void spans_add(struct spans *spans, uint64_t start, uint64_t end);
void spans_release(struct spans *spans);

uint64_t spans_bytes(const struct spans *spans);
// Returns how many bytes lie in both sets, and the first run of them.
uint64_t spans_overlap(const struct spans *a, const struct spans *b, struct span *first);
// The bytes of `range` that are not in the set.
struct spans spans_complement(const struct spans *spans, struct span range);
