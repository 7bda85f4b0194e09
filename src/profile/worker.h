// A tally's state while its launch runs. Each thread counts on its own, and sum.c adds them up.
#pragma once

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
    struct block_tally *spare;
    struct tally_worker *next;
};

struct tally {
    const char *name;
    uint32_t grid[3], block[3];
    const struct abi_kernel *kernel; // null if the launch never began
    uint64_t serial;                 // no other tally of the process has it
    uint64_t stride;                 // one block is watched in each run of this many
    pthread_mutex_t lock;            // guards `workers`
    struct tally_worker *workers;
};

void tally_sum(const struct tally *tally, struct arena *arena, struct launch_profile *profile);
