// Lays out a block's memory for a kernel, and starts and ends blocks in it.
#include "engine/late_sums.h"
#include "engine/memory.h"
#include "engine/run/access.h"
#include "engine/run/job.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    // Heddle's frames hold registers that a GPU's would not, so a stack gets more than it asked.
    STACK_GROWTH = 8,
    LEAST_STACK_BYTES = 64 * 1024,
};

static const struct observer nobody;

struct block *block_create(void) {
    struct block *block = allocate_aligned(sizeof *block);
    for (uint32_t i = 0; i < ABI_MAX_WARPS; i++) {
        block->warps[i].block = block;
        block->warps[i].index = i;
    }
    return block;
}

static void release(struct lazy_pages *region) {
    if (region->start) munmap(region->start, region->size);
    *region = (struct lazy_pages){0};
}

static char *reserve(struct block *block, struct lazy_pages *region, size_t size) {
    if (size <= region->size) return region->start;
    release(region);
    size = round_up(size, 1 << 16);
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        struct error error;
        error_set(&error, "the host cannot map %zu bytes for one block's threads", size);
        error_help(&error, "raise `ulimit -v`, or use smaller blocks or local arrays");
        block_fail(block, LAUNCH_UNSUPPORTED, NULL, &error);
    }
    *region = (struct lazy_pages){start, size};
    return start;
}

static void report_run(struct abi_warp *state, uint32_t basic_block, uint32_t mask,
                       uint32_t taken) {
    const struct warp *warp = state->owner;
    if (warp->block->observer->ran)
        warp->block->observer->ran(warp->block->watch, warp->index, mask, basic_block, taken);
}

static void describe_launch(struct block *block, const struct abi_kernel *kernel) {
    const struct launch *launch = block->job->launch;
    struct abi_block *abi = &block->abi;
    memcpy(abi->grid, launch->grid, sizeof abi->grid);
    memcpy(abi->size, launch->block, sizeof abi->size);
    for (int axis = 0; axis < 3; axis++)
        abi->cluster[axis] = launch->cluster[0] ? launch->cluster[axis] : 1;
    abi->cluster_blocks = block->job->cluster_blocks;
    abi->has_cluster = launch->cluster[0] != 0;
    placement_number_threads(block);
    abi->multiprocessors = launch->multiprocessors ? launch->multiprocessors : 1;
    abi->dynamic_shared_bytes = launch->dynamic_shared_bytes;
    abi->global = memory_range(launch->memory);
    abi->global_start = (char *)abi->global.start;
    abi->shared_bytes = (uint64_t)kernel->dynamic_shared_address + launch->dynamic_shared_bytes;
    abi->local_bytes = kernel->local_bytes;
    if (kernel->has_stack)
        abi->local_bytes +=
            round_up(max_u64((uint64_t)launch->stack_bytes * STACK_GROWTH, LEAST_STACK_BYTES), 16);
    abi->launch_number = block->job->number;
    abi->arguments = launch->arguments;
    abi->variable_addresses = launch->variable_addresses;
    abi->environment = launch->environment;
    abi->interrupted = workers_interrupt_flag(block->job->workers);
    abi->helpers = (struct abi_helpers){
        .access = access_for_this_cpu(),
        .execute = warp_execute,
        .meet = collective_arrive,
        .arrive = barrier_arrive,
        .retire = warp_retire,
        .park = warp_park,
        .take_next = warp_take_next,
        .ran = report_run,
        .run = serve_warp,
        .serve = serve_gang,
        .find_texture = serve_texture,
        .replay_sums = late_sums_replay,
    };
    // The range may have grown since the code was chosen.
    if (block->fast && !kernel->is_careful)
        abi->global.length = min_u64(abi->global.length, ABI_NEAR_RANGE_BYTES);
}

static void find_registered(struct abi_block *abi, const struct launch *launch) {
    memset(abi->registered, 0, sizeof abi->registered);
    if (!memory_has_registered(launch->memory)) return;
    uint64_t word;
    for (size_t at = 0, found = 0;
         at + sizeof word <= launch->argument_bytes && found < ABI_REGISTERED_SPANS;
         at += sizeof word) {
        memcpy(&word, (const char *)launch->arguments + at, sizeof word);
        abi->registered[found] = memory_registered_span(launch->memory, word);
        found += abi->registered[found].length > 0;
    }
}

static void prepare(struct block *block, const struct compiled_kernel *compiled) {
    const struct abi_kernel *kernel = compiled->description;
    struct abi_block *abi = &block->abi;
    describe_launch(block, kernel);
    if (kernel->is_careful) find_registered(abi, block->job->launch);
    block->warp_count = (uint32_t)divide_up(block->job->block_threads, WARP_SIZE);
    // An odd number of cache lines keeps the warps' registers out of one another's cache sets.
    abi->warp_bytes = round_up(sizeof(struct abi_warp) + kernel->register_bytes, 64) | 64;
    char *states = abi->warps = reserve(block, &block->states, abi->warp_bytes * block->warp_count);
    abi->shared =
        reserve(block, &block->shared, abi->shared_bytes + 2 * ABI_RANGE_SLACK) + ABI_RANGE_SLACK;
    size_t local_stride = abi->local_bytes * WARP_SIZE;
    char *local = abi->local =
        reserve(block, &block->local, local_stride * block->warp_count + 2 * ABI_RANGE_SLACK) +
        ABI_RANGE_SLACK;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        struct warp *warp = &block->warps[i];

        warp->state = (struct abi_warp *)(states + i * abi->warp_bytes);
        *warp->state = (struct abi_warp){.earliest = ABI_NO_BLOCK,
                                         .first_thread = i * WARP_SIZE,
                                         .local = local + i * local_stride,
                                         .owner = warp};
    }
    abi->frame = reserve(block, &block->frame, kernel->frame_bytes);
    if (kernel->zeroed_frame_bytes) memset(abi->frame, 0, kernel->zeroed_frame_bytes);
    if (kernel->has_late_sums) {
        late_sums_replay(abi);
        block->has_late_sums = true;
        abi->sums.are_scattered = false;
        abi->sums.log = (struct abi_logged_sum *)reserve(block, &block->log,
                                                         ABI_LOGGED_SUMS * sizeof *abi->sums.log);
    }
    if (kernel->has_rivals) trial_abandon(&block->trial, compiled);
    block->prepared = compiled;
    bypass_decide(block, block->most_turns = 1);
}

// A block that the observer passes by runs as if there were none.
static enum abi_tier begin_watching(struct block *block) {
    struct job *job = block->job;
    const struct launch *launch = job->launch;
    block->watch = launch->observer->begin_block
                       ? launch->observer->begin_block(launch->watch, block->index)
                       : launch->watch;
    if (block->watch) {
        block->observer = launch->observer;
        return job->tier;
    }
    struct error error;
    enum abi_tier tier = tier_policy_choose(workers_tier_policy(job->workers), launch, false);
    block->running = job_compile(job, tier, &error);
    if (!block->running) block_fail(block, LAUNCH_UNSUPPORTED, NULL, &error);
    return tier;
}

static uint32_t lanes_of_warp(uint32_t threads, uint32_t warp) {
    return (uint32_t)low_bits(ALL_LANES, (unsigned)min_u64(threads - warp * WARP_SIZE, WARP_SIZE));
}

// A warp of the fast tier has no live lanes until some are handed over.
static void start_threads(struct block *block, uint32_t threads) {
    block->abi.thread_count = threads;
    block->abi.resume = block->abi.has_handed_over = 0;
    block->live_threads = block->fast ? 0 : threads;
    block->warp_count = (uint32_t)divide_up(threads, WARP_SIZE);
    for (uint32_t i = 0; block->running->description->notes_exits && i < block->warp_count; i++)
        block->abi.exited[i] = ~lanes_of_warp(threads, i);
    for (uint32_t i = 0; !block->fast && i < block->warp_count; i++) {
        struct abi_warp *state = block->warps[i].state;
        warp_park(state, 0, state->mask = state->live = lanes_of_warp(threads, i));
    }
}

void block_start(struct block *block, uint64_t index) {
    const struct job *job = block->job;
    uint32_t threads = placement_place(block, index);
    block->observer = &nobody;
    block->running = job->kernel;
    block->fast = abi_tier_is_fast(job->launch->observer ? begin_watching(block) : job->tier);
    if (job->faster) {
        block->running = job->faster;
        block->fast = true;
    }
    if (block->prepared != block->running) prepare(block, block->running);
    if (job->launch->account && !block->fast) job->launch->account->general_blocks++;
    block->turns = 1;
    start_threads(block, threads);
}

void block_finish(struct block *block) {
    if (block->watch && block->observer->end_block) block->observer->end_block(block->watch);
    block->watch = NULL;
    // Threads may exit after arriving at a barrier that nobody waits for.
    FOR_EACH_LANE (number, block->barriers_in_use) block->barriers[number] = (struct barrier){0};
    block->barriers_in_use = 0;
}

void block_abandon(struct block *block) {
    block_finish(block);
    cluster_leave(block);
    for (struct warp *warp = block->warps; warp < block->warps + ABI_MAX_WARPS; warp++)
        warp->at_barrier = warp->at_collective = warp->polling = warp->answered = 0;
}
