#include "check/races/shared.h"
#include "check/memory/spread.h"

#include <stdlib.h>

enum { MOST_LISTED_READS = 8192 };

struct listed_read {
    uint32_t addresses[WARP_SIZE];
    uint64_t stamp;
    uint32_t size, mask, warp_time;
};

static void record_listed(struct watched_block *block) {
    FOR_EACH_ITEM (read, &block->shared_reads) {
        uint64_t addresses[WARP_SIZE];
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = read->addresses[lane];
        struct stamped_access access = {
            .class = WEAK_READ,
            .size = read->size,
            .mask = read->mask,
            .stamp = read->stamp,
            .view = ordering_viewpoint(&block->ordering, stamp_thread(read->stamp) / WARP_SIZE),
            .addresses = addresses,
        };
        access.view.warp_time = read->warp_time;
        access.view.details = NULL;
        history_record(&block->shared_history, &access);
    }
    block->shared_reads.count = 0;
}

VECTORIZED void shared_record(struct watched_block *block, const struct stamped_access *access) {
    __typeof__(block->shared_reads) *reads = &block->shared_reads;
    // A pending copy is a write that no barrier ends.
    if (access->class != WEAK_READ || access->view.details || block->watch->has_clusters ||
        block->shared_written || block->unsettled_copies) {
        record_listed(block);
        block->shared_written |= class_writes(access->class);
        history_record(&block->shared_history, access);
        return;
    }
    if (reads->count == MOST_LISTED_READS) record_listed(block);
    if (reads->count == reads->capacity)
        reads->items =
            list_reserve(NULL, reads->items, reads->count, &reads->capacity, sizeof *reads->items);
    struct listed_read *read = &reads->items[reads->count++];
    const uint64_t *addresses = access->addresses;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        read->addresses[lane] = (uint32_t)addresses[lane];
    read->stamp = access->stamp;
    read->size = access->size;
    read->mask = access->mask;
    read->warp_time = access->view.warp_time;
}

void shared_barrier(struct watched_block *block) {
    block->shared_reads.count = 0;
    block->shared_written = false;
}

void shared_end_block(struct watched_block *block) {
    free(block->shared_reads.items);
    pages_release(&block->shared_history.pages);
}
