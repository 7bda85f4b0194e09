// A tally's state while its launch runs. Each thread counts on its own, and sum.c adds them up.
#pragma once

#include "profile/follower.h"
#include "profile/site.h"
#include "profile/tally.h"

#include <pthread.h>

struct basic_block_tally {
    uint64_t runs, idle_lanes, divergences;
    uint32_t instructions;
    bool conditional;
    struct branch_example example;
};

struct barrier_tally {
    uint64_t warps, wait, span;
};

struct tally_worker {
    struct tally *tally;
    pthread_t thread;
    struct arena arena;
    struct site_tally **sites;      // by site
    struct barrier_tally *barriers; // by site
    struct basic_block_tally *basic_blocks;
    struct work_map map;
    uint64_t blocks;
    uint64_t path_instructions, longest_path; // see struct cost_work

    struct block_tally *spare;
    struct tally_worker *next;
};

enum { MOST_FOLLOWED = 8 };

struct tally {
    struct observer observer;
    const char *name;
    uint32_t grid[3], block[3];
    const struct abi_kernel *kernel; // null if the launch never began
    uint64_t serial;                 // no other tally of the process has it
    uint64_t stride; // one block is watched in each run of this many; 0 if the caller picks them
    void (*storing)(void *context, const struct warp_access *access);
    void *storing_context;
    struct kernel_resources resources;
    uint64_t follow_stride; // one of so many watched blocks is followed
    _Atomic uint64_t begun; // blocks, where the caller picks them
    struct followed_block followed[MOST_FOLLOWED];
    pthread_mutex_t lock; // guards `workers`
    struct tally_worker *workers;
};

// By how much the watched blocks' counts are scaled up.
double tally_scale(const struct tally *tally);
// Adds up the workers' counts of one instruction for one kind of traffic, and estimates what is
// fetched. Null if there was none; otherwise `sum`, with the worst example.
const struct site_tally *tally_site(const struct tally *tally, uint32_t index, enum traffic traffic,
                                    struct site_tally *sum);
// Fills in `work`, all but the bytes, and `leaner_spills`.
void tally_find_work(const struct tally *tally, struct launch_profile *profile);
void tally_sum(const struct tally *tally, struct arena *arena, struct launch_profile *profile);
