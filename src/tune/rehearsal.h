// Times a launch on the CPU engine as a GPU's is timed: warmed up, and as the median of several
// runs.
#pragma once

#include "engine/launch.h"
#include "equivalence/equivalence.h"
#include "tune/ranges.h"

// Runs it for real. The time leaves compilation out.
enum launch_outcome rehearsal_time_once(struct workers *workers, const struct launch *launch,
                                        struct launch_fault *fault, double *time_us);

// The runs write to copies of the arrays, so the program's own memory is never touched. False if
// the launch cannot be run so.
bool rehearsal_time(struct workers *workers, const struct launch *launch,
                    const struct shape_facts *facts, double *time_us);

struct rehearsed_launch {
    const struct launch *launch;
    size_t variable_count;
};

// Runs both on stand-ins for all that they write. True if they end well and leave the same.
bool rehearsal_compare(struct workers *workers, const struct rehearsed_launch launches[2],
                       const struct launch_memory *memory);
