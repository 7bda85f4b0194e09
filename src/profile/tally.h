// Watches one launch and counts what a GPU would do.
#pragma once

#include "engine/launch.h"
#include "engine/observer.h"
#include "profile/counters.h"

struct tally;

// As `sample`: the caller runs some blocks one after another, and they stand for all.
#define TALLY_CHOSEN_BLOCKS UINT64_MAX

// Makes a new tally the launch's observer. Unless `sample` is zero, it watches at most that many
// blocks, spread over the grid, and scales their counts up.
struct tally *tally_attach(struct launch *launch, const struct kernel_resources *resources,
                           uint64_t sample);
// Has `storing` called before each store or atomic to global memory.
void tally_report_stores(struct tally *tally, void (*storing)(void *, const struct warp_access *),
                         void *context);
// The instructions that its warps have run so far. No block may be running.
uint64_t tally_instructions(const struct tally *tally);
// After the launch: describes it in `profile`, all but `failed`, and frees the tally. `leaner` may
// be null.
void tally_finish(struct tally *tally, const struct kernel_resources *leaner, struct arena *arena,
                  struct launch_profile *profile);
