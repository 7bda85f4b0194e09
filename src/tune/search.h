// Times a launch's candidates on a GPU, and leaves its memory as it was.
#pragma once

#include "tune/candidates.h"
#include "tune/snapshot.h"

enum search_outcome {
    SEARCH_COMPLETE,
    SEARCH_OUT_OF_TIME,
    SEARCH_DECLINED, // `problem` completes "the kernel ..."; the original may have been timed
    SEARCH_FAULTED,  // the GPU's memory is lost, and `problem` has the driver's words
};

struct search {
    struct gpu *gpu;
    const struct memory_ranges *ranges; // marked by launch_memory_mark_written
    enum ptx_type float_atomics;
    struct candidates *candidates; // the likeliest first
    uint64_t budget_ns;            // a run that has begun is finished
    // Called whenever more is known of a candidate.
    void (*update)(void *context, size_t index);
    // Called when the race is settled. May add candidates, and says whether it did. May be null.
    bool (*extend)(void *context);
    void *context;

    // Set by search_run.
    double tolerance; // relative; zero if memory was compared bit for bit
    struct error problem;
};

enum search_outcome search_run(struct search *search);

enum { MAX_RUNS = 11 };

struct run_times {
    double sorted[MAX_RUNS];
    uint32_t count;
};

// Adds one run, if there is room, and brings the candidate's median and spread up to date.
void run_times_add(struct run_times *times, double time_us, struct candidate *candidate);
