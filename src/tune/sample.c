// An observer that counts as the profiler does, and also sees what a block reuses.
#include "tune/sample.h"

#include "device/extent.h"
#include "engine/memory.h"
#include "engine/observer.h"
#include "profile/pattern.h"
#include "tune/sectors.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Sampling stops at the first of these.
enum { MAX_BLOCKS = 256, ENOUGH_WARPS = 1024, ENOUGH_INSTRUCTIONS = 200000 };
enum { MAX_WARPS = 32 };

struct undo {
    uint8_t *bytes; // a sector, as the host sees it
    uint32_t mask;
    uint8_t old[SECTOR_BYTES];
};

struct sampler {
    const struct launch *launch;
    uint64_t period; // one block in so many is watched
    bool undoes;
    struct cost_work *basic_blocks; // what one lane does in each
    pthread_mutex_t lock;
    struct sample sample;
};

struct watched_warp {
    double instructions, loads;
    bool waiting; // for a load, since its basic block began or it last stored
};

struct watched_block {
    struct sampler *sampler;
    struct cost_work work;
    struct watched_warp warps[MAX_WARPS];
    struct sector_set sectors;
    LIST_OF(struct undo) undo;
};

static void begin_launch(void *watch, const struct launch *launch,
                         const struct abi_kernel *kernel) {
    (void)launch;
    struct sampler *sampler = watch;
    if (sampler->basic_blocks) return;
    sampler->basic_blocks = allocate_zeroed(kernel->basic_blocks.count, sizeof(struct cost_work));
    const struct abi_work *work = ABI_TABLE(kernel, struct abi_work, work);
    for (uint32_t i = 0; i < kernel->work.count; i++) {
        sampler->basic_blocks[work[i].basic_block].instructions += work[i].instructions;
        sampler->basic_blocks[work[i].basic_block].double_operations +=
            work[i].double_operations / 2.0; // most are fused, and count two
    }
}

static void *begin_block(void *watch, uint64_t index) {
    struct sampler *sampler = watch;
    if (index % sampler->period != 0) return NULL;
    struct watched_block *block = allocate_zeroed(1, sizeof *block);
    block->sampler = sampler;
    return block;
}

static void end_block(void *state) {
    struct watched_block *block = state;
    for (size_t i = block->undo.count; i-- > 0;) {
        const struct undo *undo = &block->undo.items[i];
        FOR_EACH_LANE (byte, undo->mask) undo->bytes[byte] = undo->old[byte];
    }
    for (size_t i = 0; i < MAX_WARPS; i++) {
        struct cost_work *work = &block->work;
        work->path_instructions = fmax(work->path_instructions, block->warps[i].instructions);
        work->path_loads = fmax(work->path_loads, block->warps[i].loads);
    }
    struct sampler *sampler = block->sampler;
    pthread_mutex_lock(&sampler->lock);
    cost_work_add(&sampler->sample.work, &block->work, 1);
    sampler->sample.blocks++;
    pthread_mutex_unlock(&sampler->lock);
    sector_set_release(&block->sectors);
    free(block->undo.items);
    free(block);
}

static void ran(void *state, uint32_t warp, uint32_t mask, uint32_t basic_block, uint32_t taken) {
    (void)taken;
    struct watched_block *block = state;
    const struct cost_work *work = &block->sampler->basic_blocks[basic_block];
    block->work.instructions += work->instructions;
    block->work.lane_instructions += work->instructions * __builtin_popcount(mask);
    block->work.double_operations += work->double_operations;
    block->warps[warp].instructions += work->instructions;
    block->warps[warp].waiting = false;
}

static void count_load(struct watched_block *block, const struct warp_access *access) {
    uint64_t sectors[WARP_SIZE];
    unsigned count = pattern_distinct(access->addresses, access->mask, SECTOR_BYTES, sectors);
    struct watched_warp *warp = &block->warps[access->warp];
    uint64_t line = UINT64_MAX, fetched_line = UINT64_MAX;
    for (unsigned i = 0; i < count; i++) {
        uint64_t own_line = sectors[i] * SECTOR_BYTES / CACHE_LINE_BYTES;
        block->work.load_lines += own_line != line;
        line = own_line;
        struct sector *sector = sector_set_find(&block->sectors, sectors[i]);
        if (sector->loaded) continue;
        sector->loaded = true;
        block->work.fetched_sectors++;
        block->work.fetched_lines += own_line != fetched_line;
        fetched_line = own_line;
        warp->loads += !warp->waiting;
        warp->waiting = true;
    }
}

static void remember(struct watched_block *block, uint64_t sector, uint32_t mask) {
    unsigned first = (unsigned)__builtin_ctz(mask), end = 32 - (unsigned)__builtin_clz(mask);
    uint8_t *bytes = memory_translate(block->sampler->launch->memory, sector * SECTOR_BYTES + first,
                                      end - first);
    if (!bytes) return; // the store will fault
    struct undo undo = {bytes - first, mask, {0}};
    memcpy(undo.old + first, bytes, end - first);
    LIST_PUSH(NULL, &block->undo, undo);
}

static void count_store(struct watched_block *block, const struct warp_access *access) {
    uint64_t sectors[WARP_SIZE];
    unsigned count = pattern_distinct(access->addresses, access->mask, SECTOR_BYTES, sectors);
    struct request_cost cost = pattern_global(access->addresses, access->mask, access->size);
    block->work.store_lines += cost.lines;
    block->work.store_sectors += count;
    if (access->kind == ACCESS_ATOMIC) block->work.atomic_operations += count + cost.collisions;
    block->warps[access->warp].waiting = false;
    for (unsigned i = 0; i < count; i++) {
        uint32_t mask = 0;
        FOR_EACH_LANE (lane, access->mask)
            if (access->addresses[lane] / SECTOR_BYTES == sectors[i])
                mask |= (uint32_t)(low_bits(UINT64_MAX, access->size)
                                   << access->addresses[lane] % SECTOR_BYTES);
        struct sector *sector = sector_set_find(&block->sectors, sectors[i]);
        block->work.written_sectors += sector->written == 0;
        if (block->sampler->undoes && mask & ~sector->written) remember(block, sectors[i], mask);
        sector->written |= mask;
    }
}

static uint32_t count_access(void *state, const struct warp_access *access) {
    struct watched_block *block = state;
    bool loads = access->kind == ACCESS_LOAD;
    if (access->space == PTX_SHARED)
        block->work.shared_wavefronts +=
            pattern_shared(access->addresses, access->mask, access->size, loads).units;
    else if (access->space == PTX_GLOBAL)
        (loads ? count_load : count_store)(block, access);
    return access->mask;
}

static void barrier_met(void *state, const struct barrier_collective *meeting) {
    (void)meeting;
    ((struct watched_block *)state)->work.barriers++;
}

static const struct observer observer = {
    .tier = ABI_TIER_TRACED,
    .begin_launch = begin_launch,
    .begin_block = begin_block,
    .end_block = end_block,
    .access = count_access,
    .barrier_met = barrier_met,
    .ran = ran,
};

// The n-th of a sequence of points that fills a cube evenly (Roberts' R3).
static uint64_t spread_block(const uint32_t grid[3], uint64_t n) {
    static const double steps[] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
    uint64_t index = 0;
    for (unsigned axis = 3; axis-- > 0;)
        index =
            index * grid[axis] + (uint64_t)(fmod(0.5 + (double)n * steps[axis], 1) * grid[axis]);
    return index;
}

bool sample_by_replay(struct workers *workers, const struct launch *launch, struct sample *sample) {
    struct sampler sampler = {launch, 1, .undoes = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    uint64_t index, blocks = extent_count(launch->grid);
    uint64_t warps = divide_up(extent_count(launch->block), WARP_SIZE);
    struct launch one = *launch;
    one.observer = &observer;
    one.watch = &sampler;
    one.only_blocks = &index;
    one.only_block_count = 1;
    one.progress = NULL;
    bool done = true;
    for (uint64_t n = 0; done && n < min_u64(blocks, MAX_BLOCKS) && n * warps < ENOUGH_WARPS &&
                         sampler.sample.work.instructions < ENOUGH_INSTRUCTIONS;
         n++) {
        struct launch_fault fault;
        index = blocks <= 8 ? n : spread_block(launch->grid, n);
        done = launch_run(workers, &one, &fault) == LAUNCH_DONE;
    }
    free(sampler.basic_blocks);
    *sample = sampler.sample;
    return done && sample->blocks > 0;
}

enum launch_outcome sample_by_watching(struct workers *workers, const struct launch *launch,
                                       struct launch_fault *fault, struct sample *sample) {
    // An odd period does not keep to one column of a grid whose width is even.
    uint64_t period = extent_count(launch->grid) / MAX_BLOCKS | 1;
    struct sampler sampler = {launch, period, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct launch watched = *launch;
    watched.observer = &observer;
    watched.watch = &sampler;
    enum launch_outcome outcome = launch_run(workers, &watched, fault);
    free(sampler.basic_blocks);
    *sample = sampler.sample;
    return outcome;
}
