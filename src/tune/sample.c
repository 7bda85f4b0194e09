// The profiler's tally does the counting. What is here picks the blocks and undoes their stores.
#include "tune/sample.h"

#include "engine/memory.h"
#include "profile/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Sampling stops at the first of these.
enum { MAX_BLOCKS = 256, ENOUGH_WARPS = 1024, ENOUGH_INSTRUCTIONS = 200000 };

struct undo {
    uint8_t *bytes; // as the host sees them
    uint32_t size;
    uint8_t old[ABI_MAX_ACCESS_BYTES];
};

struct undo_log {
    struct memory *memory;
    LIST_OF(struct undo) stores;
};

static void remember(void *context, const struct warp_access *access) {
    struct undo_log *log = context;
    FOR_EACH_LANE (lane, access->mask) {
        struct undo undo = {memory_translate(log->memory, access->addresses[lane], access->size),
                            access->size,
                            {0}};
        if (!undo.bytes) continue; // the store will fault
        memcpy(undo.old, undo.bytes, undo.size);
        LIST_PUSH(NULL, &log->stores, undo);
    }
}

static void undo_stores(struct undo_log *log) {
    while (log->stores.count) {
        const struct undo *undo = &log->stores.items[--log->stores.count];
        memcpy(undo->bytes, undo->old, undo->size);
    }
}

// The n-th of a sequence of points that fills a cube evenly (Roberts' R3).
static uint64_t spread_block(const uint32_t grid[3], uint64_t n) {
    static const double steps[] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
    uint64_t index = 0;
    for (unsigned axis = 3; axis-- > 0;)
        index =
            index * grid[axis] + (uint64_t)(fmod(0.5 + (double)n * steps[axis], 1) * grid[axis]);
    return index;
}

static struct cost_work finish(struct tally *tally, uint64_t *watched) {
    struct arena arena = {0};
    struct launch_profile profile;
    tally_finish(tally, NULL, &arena, &profile);
    arena_release(&arena);
    *watched = profile.watched_blocks;
    return profile.work;
}

bool sample_by_replay(struct workers *workers, const struct launch *launch,
                      const struct kernel_resources *resources, struct cost_work *work) {
    uint64_t index, blocks = extent_count(launch->grid), watched;
    uint64_t warps = divide_up(extent_count(launch->block), WARP_SIZE);
    struct undo_log log = {launch->memory, {0}};
    struct launch one = *launch;
    struct tally *tally = tally_attach(&one, resources, TALLY_CHOSEN_BLOCKS);
    tally_report_stores(tally, remember, &log);
    one.only_blocks = &index;
    one.only_block_count = 1;
    one.progress = NULL;
    bool done = true;
    // The second and third are the grid's ends, which show how far its arrays reach.
    for (uint64_t n = 0;
         done && n < min_u64(blocks, MAX_BLOCKS) &&
         (n < 3 || (n * warps < ENOUGH_WARPS && tally_instructions(tally) < ENOUGH_INSTRUCTIONS));
         n++) {
        struct launch_fault fault;
        index = blocks <= 8 ? n : n == 1 ? 0 : n == 2 ? blocks - 1 : spread_block(launch->grid, n);
        done = launch_run(workers, &one, &fault) == LAUNCH_DONE;
        undo_stores(&log);
    }
    free(log.stores.items);
    *work = finish(tally, &watched);
    return done && watched > 0;
}

enum launch_outcome sample_by_watching(struct workers *workers, const struct launch *launch,
                                       const struct kernel_resources *resources,
                                       struct launch_fault *fault, struct cost_work *work) {
    struct launch watched = *launch;
    struct tally *tally = tally_attach(&watched, resources, MAX_BLOCKS);
    enum launch_outcome outcome = launch_run(workers, &watched, fault);
    uint64_t blocks;
    *work = finish(tally, &blocks);
    return outcome;
}
