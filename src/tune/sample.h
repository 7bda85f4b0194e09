// Counts what some of a launch's blocks do on the CPU engine, as `heddle profile` does.
#pragma once

#include "binary/resources.h"
#include "device/cost.h"
#include "engine/launch.h"

// Runs blocks from all over the grid one at a time, undoing each, until it has seen enough. They
// lie at the same places whatever the shape. The kernel must not wait for other blocks, nor do what
// cannot be undone. False if a block did not run to its end.
bool sample_by_replay(struct workers *workers, const struct launch *launch,
                      const struct kernel_resources *resources, struct cost_work *work);

// Runs the whole launch for real, and watches some of its blocks.
enum launch_outcome sample_by_watching(struct workers *workers, const struct launch *launch,
                                       const struct kernel_resources *resources,
                                       struct launch_fault *fault, struct cost_work *work);
