// Watches one launch and counts what a GPU would do.
#pragma once

#include "engine/launch.h"
#include "profile/counters.h"

struct tally;

// Makes a new tally the launch's observer. Unless `sample` is zero, it watches at most that many
// blocks, spread over the grid, and scales their counts up.
struct tally *tally_attach(struct launch *launch, uint64_t sample);
// After the launch: describes it in `profile`, all but `resources` and `failed`, and frees the
// tally.
void tally_finish(struct tally *tally, struct arena *arena, struct launch_profile *profile);
