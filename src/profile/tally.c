// The observer itself. Once a thread has seen its first block it shares nothing with the others.
#include "profile/worker.h"
#include "support/hash.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WARPS = 32 };

struct block_tally {
    // The first three are copies of the worker's and the kernel's, one load nearer.
    struct site_tally **sites;
    const struct abi_site *first_site;
    struct basic_block_tally *basic_blocks;
    site_counter *count;
    struct tally_worker *worker;
    uint64_t index;
    uint64_t instructions;              // up to each warp's last barrier
    uint64_t since_barrier[MOST_WARPS]; // and from there on
    uint64_t path;                      // of the longest warp, up to the last barrier
    struct follower *follower;          // or null
    struct block_tally *next_spare;
};

static void begin_launch(void *watch, const struct launch *launch,
                         const struct abi_kernel *kernel) {
    (void)launch;
    ((struct tally *)watch)->kernel = kernel;
}

static struct tally_worker *add_worker(struct tally *tally) {
    const struct abi_kernel *kernel = tally->kernel;
    struct tally_worker *worker = allocate_zeroed(1, sizeof *worker);
    *worker =
        (struct tally_worker){.tally = tally, .thread = pthread_self(), .next = tally->workers};
    struct arena *arena = &worker->arena;
    worker->sites = ARENA_NEW(arena, struct site_tally *, kernel->sites.count);
    worker->barriers = ARENA_NEW(arena, struct barrier_tally, kernel->sites.count);
    worker->basic_blocks = ARENA_NEW(arena, struct basic_block_tally, kernel->basic_blocks.count);
    worker->map = work_map_create(arena, tally->grid);

    const struct abi_basic_block *blocks = ABI_TABLE(kernel, struct abi_basic_block, basic_blocks);
    for (uint32_t i = 0; i < kernel->basic_blocks.count; i++)
        worker->basic_blocks[i].conditional = blocks[i].conditional;
    const struct abi_work *work = ABI_TABLE(kernel, struct abi_work, work);
    for (uint32_t i = 0; i < kernel->work.count; i++)
        worker->basic_blocks[work[i].basic_block].instructions += work[i].instructions;
    return tally->workers = worker;
}

static struct tally_worker *this_worker(struct tally *tally) {
    static _Thread_local uint64_t known_serial;
    static _Thread_local struct tally_worker *known;
    if (known_serial == tally->serial) return known;

    pthread_mutex_lock(&tally->lock);
    struct tally_worker *worker = tally->workers;
    while (worker && !pthread_equal(worker->thread, pthread_self())) worker = worker->next;
    if (!worker) worker = add_worker(tally);
    pthread_mutex_unlock(&tally->lock);
    known_serial = tally->serial;
    return known = worker;
}

// The place within each run of blocks varies, lest the sample fall in step with the grid's width.
static bool is_sampled(const struct tally *tally, uint64_t block) {
    uint64_t run = block / tally->stride, first = run * tally->stride;
    uint64_t length = min_u64(tally->stride, extent_count(tally->grid) - first);
    uint64_t mixed = hash_spread(run + 1);
    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return block - first == (mixed ^ mixed >> 29) % length;
}

// Which blocks are followed depends on their indices alone, so that estimates repeat.
static struct follower *follow(struct tally *tally, uint64_t index) {
    uint64_t place = tally->stride ? index / tally->stride : atomic_fetch_add(&tally->begun, 1);
    uint64_t slot = place / tally->follow_stride;
    // The golden ratio keeps the choice from falling in step with the grid's width.
    uint64_t chosen =
        (uint64_t)(fmod(0.5 + 0.618034 * (double)slot, 1) * (double)tally->follow_stride);
    if (slot >= MOST_FOLLOWED || place % tally->follow_stride != chosen) return NULL;
    return follower_start(tally->kernel, &tally->resources,
                          (uint32_t)divide_up(extent_count(tally->block), WARP_SIZE),
                          &tally->followed[slot]);
}

static void *begin_block(void *watch, uint64_t index) {
    struct tally *tally = watch;
    if (tally->stride > 1 && !is_sampled(tally, index)) return NULL;
    struct tally_worker *worker = this_worker(tally);
    struct block_tally *block = worker->spare;
    if (block)
        worker->spare = block->next_spare;
    else
        block = ARENA_NEW(&worker->arena, struct block_tally, 1);
    *block = (struct block_tally){.sites = worker->sites,
                                  .first_site = ABI_TABLE(tally->kernel, struct abi_site, sites),
                                  .basic_blocks = worker->basic_blocks,
                                  .count = site_counter_for_this_cpu(),
                                  .worker = worker,
                                  .index = index,
                                  .follower = follow(tally, index)};
    return block;
}

static void end_block(void *state) {
    struct block_tally *block = state;
    struct tally_worker *worker = block->worker;
    uint64_t longest = 0;
    for (unsigned warp = 0; warp < MOST_WARPS; warp++) {
        block->instructions += block->since_barrier[warp];
        longest = max_u64(longest, block->since_barrier[warp]);
    }
    worker->path_instructions += block->path + longest;
    worker->longest_path = max_u64(worker->longest_path, block->path + longest);
    if (block->follower) follower_finish(block->follower);
    size_t cell = work_map_cell(&worker->map, worker->tally->grid, block->index);
    worker->map.blocks[cell]++;
    worker->map.instructions[cell] += block->instructions;
    worker->blocks++;
    block->next_spare = worker->spare;
    worker->spare = block;
}

static uint32_t on_access(void *state, const struct warp_access *access) {
    struct block_tally *block = state;
    struct site_tally **site = &block->sites[access->site - block->first_site];
    if (block->follower) follower_access(block->follower, access);
    if (*site && traffic_is_of_texels((*site)->traffic)) {
        site_count_texels(*site, access);
        return access->mask;
    }
    while (*site && ((*site)->space != access->space || (*site)->kind != access->kind ||
                     (*site)->size != access->size))
        site = &(*site)->next;
    if (!access->mask) return 0;
    if (!*site) *site = site_create(&block->worker->arena, access);
    if (*site) block->count(*site, access, block->index);
    return access->mask;
}

static uint32_t report_store(void *state, const struct warp_access *access) {
    const struct tally *tally = ((struct block_tally *)state)->worker->tally;
    if (access->space == PTX_GLOBAL && access->kind != ACCESS_LOAD)
        tally->storing(tally->storing_context, access);
    return on_access(state, access);
}

static void on_instruction(void *state, uint32_t warp, uint32_t mask, const struct abi_site *site,
                           const union abi_lanes *sources, union abi_lanes *results) {
    struct block_tally *block = state;
    (void)warp, (void)sources, (void)results;
    if (!ptx_reaches_texels(&site->form) || !mask) return;
    struct site_tally **tally = &block->sites[site - block->first_site];
    if (!*tally) *tally = site_create_for_texels(&block->worker->arena, site);
    (*tally)->counts.requests++;
    (*tally)->counts.lanes += (unsigned)__builtin_popcount(mask);
}

static void on_ran(void *state, uint32_t warp, uint32_t mask, uint32_t basic_block,
                   uint32_t taken) {
    struct block_tally *block = state;
    struct basic_block_tally *counts = &block->basic_blocks[basic_block];
    counts->runs++;
    block->since_barrier[warp] += counts->instructions;
    if (block->follower) follower_ran(block->follower, warp, basic_block, counts->instructions);
    if (mask != ALL_LANES) counts->idle_lanes += (unsigned)__builtin_popcount(~mask);
    taken &= mask;
    if (taken && taken != mask && counts->conditional) {
        counts->divergences++;
        branch_example_merge(&counts->example,
                             &(struct branch_example){block->index, warp, mask, taken});
    }
}

static void on_barrier(void *state, const struct barrier_collective *collective) {
    struct block_tally *block = state;
    uint64_t longest = 0;
    for (uint32_t warp = 0; warp < collective->warp_count; warp++)
        if (collective->arrived[warp]) longest = max_u64(longest, block->since_barrier[warp]);
    if (!collective->counted) block->path += longest;
    if (block->follower) follower_barrier(block->follower, collective);

    for (uint32_t warp = 0; warp < collective->warp_count; warp++) {
        uint32_t waiting = collective->waiting[warp];
        if (waiting) {
            const struct abi_site *site =
                collective->sites[warp * WARP_SIZE + __builtin_ctz(waiting)];
            struct barrier_tally *barrier = &block->worker->barriers[site - block->first_site];
            barrier->warps++;
            barrier->wait += longest - block->since_barrier[warp];
            barrier->span += longest;
        }
        if (!collective->arrived[warp]) continue;
        block->instructions += block->since_barrier[warp];
        block->since_barrier[warp] = 0;
    }
}

static const struct observer observer = {
    .tier = ABI_TIER_TRACED,
    .begin_launch = begin_launch,
    .begin_block = begin_block,
    .end_block = end_block,
    .access = on_access,
    .instruction = on_instruction,
    .barrier_met = on_barrier,
    .ran = on_ran,
};

struct tally *tally_attach(struct launch *launch, const struct kernel_resources *resources,
                           uint64_t sample) {
    enum { BLOCKS_FOR_EACH_FOLLOWED = 16 };
    static _Atomic uint64_t tallies;
    struct tally *tally = allocate_zeroed(1, sizeof *tally);
    tally->name = launch->kernel;
    memcpy(tally->grid, launch->grid, sizeof tally->grid);
    memcpy(tally->block, launch->block, sizeof tally->block);
    tally->serial = atomic_fetch_add(&tallies, 1) + 1;
    tally->resources = *resources;
    tally->follow_stride = 1;
    if (sample != TALLY_CHOSEN_BLOCKS) {
        tally->stride = sample ? divide_up(extent_count(launch->grid), sample) : 1;
        uint64_t watched = divide_up(extent_count(launch->grid), tally->stride);
        tally->follow_stride =
            watched / min_u64(divide_up(watched, BLOCKS_FOR_EACH_FOLLOWED), MOST_FOLLOWED);
    }
    pthread_mutex_init(&tally->lock, NULL);
    tally->observer = observer;
    launch->observer = &tally->observer;
    launch->watch = tally;
    return tally;
}

void tally_report_stores(struct tally *tally, void (*storing)(void *, const struct warp_access *),
                         void *context) {
    tally->storing = storing;
    tally->storing_context = context;
    tally->observer.access = report_store;
}

uint64_t tally_instructions(const struct tally *tally) {
    uint64_t instructions = 0;
    for (const struct tally_worker *worker = tally->workers; worker; worker = worker->next)
        for (uint32_t i = 0; i < tally->kernel->basic_blocks.count; i++)
            instructions += worker->basic_blocks[i].runs * worker->basic_blocks[i].instructions;
    return instructions;
}

void tally_finish(struct tally *tally, const struct kernel_resources *leaner, struct arena *arena,
                  struct launch_profile *profile) {
    tally_sum(tally, arena, profile);
    if (leaner) profile->leaner = *leaner;
    if (tally->workers) tally_find_work(tally, profile);
    for (size_t i = 0; i < MOST_FOLLOWED; i++) followed_block_release(&tally->followed[i]);
    for (struct tally_worker *worker = tally->workers, *next; worker; worker = next) {
        next = worker->next;
        arena_release(&worker->arena);
        free(worker);
    }
    pthread_mutex_destroy(&tally->lock);
    free(tally);
}
