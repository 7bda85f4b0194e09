// Counts what some of a launch's blocks do on the CPU engine, for the cost model.
#pragma once

#include "device/cost.h"
#include "engine/launch.h"

struct sample {
    struct cost_work work;
    uint64_t blocks;
};

// Runs blocks from all over the grid one at a time, undoing each, until it has seen enough. They
// lie at the same places whatever the shape. The kernel must not communicate, nor do what cannot be
// undone. False if a block did not run to its end.
bool sample_by_replay(struct workers *workers, const struct launch *launch, struct sample *sample);

// Runs the whole launch for real, and watches some of its blocks.
enum launch_outcome sample_by_watching(struct workers *workers, const struct launch *launch,
                                       struct launch_fault *fault, struct sample *sample);
