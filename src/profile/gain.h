// Prices a change to a launch by the cost model, so that no gain exceeds what its floors allow.
#pragma once

#include "profile/assessment.h"

struct gain {
    double now;     // how many times faster this launch would be
    double in_work; // how many times less the device's units would have to do, all together
};

struct gain gain_of(const struct assessment *assessment, const struct cost_launch *changed);
// `saved` is of all the launch's repeats together.
struct gain gain_from_saving(const struct assessment *assessment, const struct cost_work *saved);

// The same work, done by `factor` times as many blocks, each as long as before over `factor`.
struct cost_launch launch_spread(const struct cost_launch *launch, double factor);
// The same threads in blocks of another size.
struct cost_launch launch_regrouped(const struct cost_launch *launch, uint64_t block_threads);
// The instructions among `work`, and its paths and chains, each times a share.
struct cost_work work_instructions(const struct cost_work *work, double share);
struct cost_work work_paths(const struct cost_work *work, double share);
