// One thread's share of a job: it takes blocks in increasing order, and runs each to its end.
//
// A block that stops early stays resident, and the thread goes round its resident blocks. When they
// have all polled for a while, they may be waiting for one that has not started, so the thread
// takes more, up to what the emulated device would hold.
#include "engine/late_sums.h"
#include "engine/run/block.h"
#include "engine/run/job.h"

#include <sched.h>
#include <xmmintrin.h>

#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

enum {
    IDLE_ROUNDS_BEFORE_MORE = 16,
    PROGRESS_NS = 100000000,
    DEFAULT_MXCSR = 0x1f80, // round to nearest, keep subnormals, trap nothing
    MXCSR_FLUSHES = 0x8040, // subnormal sources and results become zero
};

struct share {
    struct job *job;
    jmp_buf escape;
    uint64_t next, end; // what is left of the chunk in hand
    struct block *resident, **resident_end, *spare, *current;
    uint64_t resident_count, extra;
    uint64_t finished; // blocks that the job has not counted yet
    bool reports_progress;
    bool opened_barrier; // of a cluster, in this round
    uint64_t steps, started_ns, reported_ns;
};

static void report_progress(struct share *share) {
    const struct job *job = share->job;
    // The first steps go untimed, so that a small launch never reads the clock.
    if (!share->reports_progress || ++share->steps < 2) return;
    uint64_t now = now_ns();
    if (!share->started_ns) share->started_ns = share->reported_ns = now;
    if (now - share->reported_ns < PROGRESS_NS) return;
    share->reported_ns = now;
    const uint32_t *grid = job->launch->grid;
    double blocks_each = job->merged_blocks
                             ? (double)grid[0] * grid[1] * grid[2] / (double)job->block_count
                             : job->cluster_blocks;
    job->launch->progress(job->launch, (uint64_t)((double)job->finished * blocks_each),
                          now - share->started_ns);
}

// The last chunks shrink, so that the threads end together.
static uint64_t next_chunk(const struct job *job) {
    if (job->chunk <= job->resident_share) return job->chunk;
    uint64_t left = job->block_count - min_u64(job->taken, job->block_count);
    return min_u64(job->chunk, round_up(left / (2 * job->threads) + 1, job->resident_share));
}

static bool take_index(struct share *share, uint64_t *index) {
    struct job *job = share->job;
    if (share->next == share->end) {
        if (share->finished) job->finished += share->finished;
        share->finished = 0;
        if (job->taken >= job->block_count) return false;
        report_progress(share);
        if (job->general_since_ns && !job->speeding_up) job_consider_fast_tier(job);
        uint64_t chunk = next_chunk(job);
        share->next = min_u64(atomic_fetch_add(&job->taken, chunk), job->block_count);
        share->end = min_u64(share->next + chunk, job->block_count);
        if (share->next == share->end) return false;
    }
    const uint64_t *only = job->launch->only_blocks;
    *index = only ? only[share->next] : share->next;
    share->next++;
    // Earlier blocks still run after a fault, so that the one reported is always the lowest.
    return *index < job->failed_block;
}

static struct block *take_block(struct share *share) {
    struct block *block = share->spare;
    if (block) {
        share->spare = block->next;
        return block;
    }
    block = workers_borrow_block(share->job->workers);
    block->job = share->job;
    block->escape = &share->escape;
    block->prepared = NULL;
    return block;
}

// Runs the current block for a while, and files it as resident or spare.
static void keep_resident(struct share *share) {
    struct block *block = share->current;
    share->current = NULL;
    block->next = NULL;
    *share->resident_end = block;
    share->resident_end = &block->next;
    share->resident_count++;
}

// Runs the current block for a while, and files it as resident or spare.
static enum block_status advance(struct share *share) {
    struct block *block = share->current;
    enum block_status status = block_run(block);
    if (status != BLOCK_DONE) {
        if (block->has_cluster_arrivals) share->opened_barrier |= cluster_open_barrier(block);
        keep_resident(share);
        return status;
    }
    share->current = NULL;
    block_finish(block);
    bool is_alone = share->job->cluster_blocks == 1 && !block->has_cluster_arrivals;
    if (is_alone || cluster_leave(block)) share->finished++;
    block->next = share->spare;
    share->spare = block;
    return status;
}

static struct block *start_block(struct share *share, uint64_t index, uint32_t rank) {
    struct block *block = share->current = take_block(share);
    block->rank = rank;
    if (share->job->cluster_blocks > 1) memset((void *)block->members, 0, sizeof block->members);
    block->members[rank] = block;
    block_start(block, index);
    return block;
}

// All its blocks exist before any runs.
static void start_cluster(struct share *share, uint64_t cluster) {
    const struct job *job = share->job;
    if (job->launch->only_blocks && !cluster_is_first_chosen(job, cluster)) {
        share->finished++;
        return;
    }
    struct block *members[MAX_CLUSTER_BLOCKS] = {0};
    for (uint32_t rank = 0; rank < job->cluster_blocks; rank++) {
        members[rank] = start_block(share, cluster_block_index(job, cluster, rank), rank);
        keep_resident(share);
    }
    for (uint32_t rank = 0; rank < job->cluster_blocks; rank++)
        memcpy((void *)members[rank]->members, (void *)members, sizeof members);
}

static bool has_room(const struct share *share) {
    const struct job *job = share->job;
    return share->resident_count + job->cluster_blocks <=
           (uint64_t)job->resident_share * job->cluster_blocks + share->extra;
}

static void take_first_resident(struct share *share) {
    share->current = share->resident;
    share->resident = share->current->next;
    if (--share->resident_count == 0) share->resident_end = &share->resident;
}

static void allow_more_blocks(struct share *share) {
    struct job *job = share->job;
    if (job->taken >= job->block_count) return;
    uint64_t limit = job->launch->resident_blocks, held = job->extra_resident;
    uint64_t more = min_u64(share->resident_count, held < limit ? limit - held : 0);
    job->extra_resident += more;
    share->extra += more;
}

static void release_extra(struct share *share) {
    if (share->extra) share->job->extra_resident -= share->extra;
    share->extra = 0;
}

static void ask_whether_stalled(const struct share *share) {
    const struct job *job = share->job;
    const struct observer *observer = job->launch->observer;
    bool may_start = job->taken < job->block_count && has_room(share);
    if (!observer || !observer->stalled || may_start) return;
    uint64_t fingerprint = 0;
    for (const struct block *block = share->resident; block; block = block->next)
        fingerprint = XXH3_64bits_withSeed(block->states.start,
                                           block->warp_count * block->abi.warp_bytes, fingerprint);
    if (!observer->stalled(job->launch->watch, fingerprint)) return;
    struct error error;
    error_set(&error, "polls for ever: no thread that could end the wait is able to run");
    block_fail(share->resident, LAUNCH_DEADLOCKED, NULL, &error);
}

static void run_blocks(struct share *share) {
    struct job *job = share->job;
    for (unsigned idle_rounds = 0;;) {
        uint64_t index;
        while (has_room(share) && take_index(share, &index)) {
            if (job->cluster_blocks > 1) {
                start_cluster(share, index);
                continue;
            }
            start_block(share, index, 0);
            advance(share);
        }
        if (!share->resident_count) return;

        bool idle = true;
        for (uint64_t left = share->resident_count; left; left--) {
            take_first_resident(share);
            enum block_status status = advance(share);
            idle &= status == BLOCK_POLLING;
            if (status == BLOCK_DONE) release_extra(share);
        }
        idle &= !share->opened_barrier;
        share->opened_barrier = false;
        idle_rounds = idle ? idle_rounds + 1 : 0;
        if (!idle || idle_rounds % IDLE_ROUNDS_BEFORE_MORE) continue;
        if (job->failed_block != UINT64_MAX) return;
        allow_more_blocks(share);
        ask_whether_stalled(share);
        report_progress(share);
        sched_yield();
    }
}

static void abandon_current(struct share *share) {
    struct block *block = share->current;
    block_abandon(block);
    block->next = share->spare;
    share->spare = block;
    share->current = NULL;
}

// A function of its own, so that nothing it changes is a local of the one that calls setjmp.
static __attribute__((noinline)) void run_until_fault(struct share *share) {
    if (_setjmp(share->escape) == 0) run_blocks(share);
}

void job_work(struct job *job, bool reports_progress) {
    struct share share = {.job = job,
                          .resident_end = &share.resident,
                          .reports_progress = reports_progress && job->launch->progress};
    // The program may have changed the rounding of its own thread, as -ffast-math does.
    unsigned program_mxcsr = _mm_getcsr();
    _mm_setcsr(DEFAULT_MXCSR | (job->kernel->description->flushes ? MXCSR_FLUSHES : 0));
    bool has_direct_atomics = job->kernel->description->has_direct_atomics;
    if (has_direct_atomics) direct_atomics_begin();
    run_until_fault(&share);
    _mm_sfence(); // for stores that bypassed the cache
    if (share.current) abandon_current(&share);
    while (share.resident) {
        take_first_resident(&share);
        abandon_current(&share);
    }
    release_extra(&share);
    for (struct block *block = share.spare; block; block = block->next) {
        if (block->has_late_sums) late_sums_flush(&block->abi);
        block->has_late_sums = false;
    }
    if (has_direct_atomics) direct_atomics_end();
    _mm_setcsr(program_mxcsr);
    workers_return_blocks(job->workers, share.spare);
}
