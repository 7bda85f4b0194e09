// A launch in progress, shared by the threads that run its blocks.
#pragma once

#include "engine/launch.h"

#include <pthread.h>
#include <stdatomic.h>

struct block;

struct job {
    const struct launch *launch;
    struct workers *workers;
    const struct compiled_kernel *kernel; // what blocks start in, unless an observer passes them by
    enum abi_tier tier;
    // A launch that starts in the general tier by choice may get the fast one on the way.
    uint64_t general_since_ns; // zero for any other launch
    atomic_bool speeding_up;
    const struct compiled_kernel *_Atomic faster;
    uint64_t number;      // %gridid
    uint64_t block_count; // or of rows where blocks merge, or of clusters
    uint32_t block_threads, cluster_blocks;
    uint32_t merged_blocks, rows_across; // of one row, and of the grid's width; or zeros
    unsigned along;                      // the axis of those rows: x or y
    uint32_t threads;                    // that may work on it
    uint32_t chunk;                      // the most blocks that a thread takes at a time
    uint32_t resident_share; // blocks that a thread keeps going at once, when none is polling

    pthread_mutex_t lock; // guards the fault
    enum launch_outcome outcome;
    struct launch_fault *fault;
    _Atomic uint64_t failed_block; // UINT64_MAX until a block fails
    _Atomic uint64_t compile_ns;

    struct job *next;    // guarded by the pool
    atomic_uint helpers; // pool threads at work on it

    _Alignas(64) _Atomic uint64_t taken;
    _Atomic uint64_t finished;
    _Atomic uint64_t extra_resident; // blocks beyond each thread's share
};

// How many of the grid's blocks the launch runs, or of its clusters if it has them.
static inline uint64_t launch_block_count(const struct launch *launch) {
    const uint32_t *grid = launch->grid;
    return launch->only_blocks
               ? launch->only_block_count
               : (uint64_t)grid[0] * grid[1] * grid[2] / launch_cluster_blocks(launch);
}

// launch.c
struct abi_variant launch_variant(const struct launch *launch, enum abi_tier tier);
// What a block of the job runs in the given tier. Null if that cannot be compiled.
const struct compiled_kernel *job_compile(struct job *job, enum abi_tier tier, struct error *error);

// Compiles the fast tier for the blocks still to come, if they will repay it.
void job_consider_fast_tier(struct job *job);

// placement.c
void placement_plan_rows(struct job *job, unsigned workers);

// share.c
// Runs blocks until none is left. The launch's own thread also reports progress.
void job_work(struct job *job, bool reports_progress);

// workers.c
uint64_t workers_number_launch(struct workers *workers);
unsigned workers_count(const struct workers *workers);
const atomic_uchar *workers_interrupt_flag(const struct workers *workers);
// Works on the job with whatever threads are free, until all its blocks are done.
void workers_share(struct workers *workers, struct job *job);
struct block *workers_borrow_block(struct workers *workers);
// Takes a list linked by `next`.
void workers_return_blocks(struct workers *workers, struct block *blocks);

// tiers.c
struct tier_policy {
    enum { TIERS_AS_THEY_PAY, TIERS_GENERAL, TIERS_FAST } choice;
    struct kernel_history {
        _Atomic uint64_t kernel;
        _Atomic uint32_t shapes;
        _Atomic uint64_t general_ns;
    } histories[256];
};

struct tier_policy *workers_tier_policy(struct workers *workers);
void tier_policy_init(struct tier_policy *policy);
bool tier_policy_repays(const struct tier_policy *policy, const struct launch *launch,
                        uint64_t general_ns);
void tier_policy_spend(struct tier_policy *policy, const struct launch *launch,
                       uint64_t general_ns);
// Why a launch started in the general tier, for users.
const char *tier_policy_reason(const struct tier_policy *policy, const struct launch *launch);
// `whole_grid` if all the launch's blocks will run in that tier.
enum abi_tier tier_policy_choose(struct tier_policy *policy, const struct launch *launch,
                                 bool whole_grid);
