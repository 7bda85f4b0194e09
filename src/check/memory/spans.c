#include "check/memory/spans.h"

#include <stdlib.h>

void spans_add(struct spans *spans, uint64_t start, uint64_t end) {
    if (start >= end) return;
    struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && start <= last->end)
        last->end = max_u64(last->end, end);
    else
        LIST_PUSH(NULL, spans, (struct span){start, end});
}

void spans_release(struct spans *spans) {
    free(spans->items);
    *spans = (struct spans){0};
}

uint64_t spans_bytes(const struct spans *spans) {
    uint64_t bytes = 0;
    FOR_EACH_ITEM (span, spans) bytes += span->end - span->start;
    return bytes;
}

uint64_t spans_overlap(const struct spans *a, const struct spans *b, struct span *first) {
    uint64_t bytes = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        struct span both = {max_u64(a->items[i].start, b->items[j].start),
                            min_u64(a->items[i].end, b->items[j].end)};
        if (both.start < both.end) {
            if (!bytes) *first = both;
            bytes += both.end - both.start;
        }
        if (a->items[i].end == both.end)
            i++;
        else
            j++;
    }
    return bytes;
}

struct spans spans_complement(const struct spans *spans, struct span range) {
    struct spans rest = {0};
    FOR_EACH_ITEM (span, spans) {
        spans_add(&rest, range.start, min_u64(span->start, range.end));
        range.start = max_u64(range.start, span->end);
    }
    spans_add(&rest, range.start, range.end);
    return rest;
}
