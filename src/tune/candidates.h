// The shapes worth trying for one launch, and what is known of each.
#pragma once

#include "device/cost.h"
#include "rewrite/rewrite.h"

enum candidate_state {
    CANDIDATE_UNTRIED,
    CANDIDATE_TIMED,   // or estimated
    CANDIDATE_DIFFERS, // left other values in memory than the original
    CANDIDATE_REFUSED, // by the driver
    CANDIDATE_FAULTED,
};

// What a rewritten kernel takes for granted, and a later launch of its group may break.
enum { ASSUMES_SHAPE = 1, ASSUMES_CONSTANTS = 2, ASSUMES_DISTINCT = 4, ASSUMES_ALIGNMENT = 8 };

struct candidate {
    struct launch_shape shape;
    struct rewrites rewrites;
    void *code;   // of a rewritten kernel: belongs to whoever runs it
    bool fullest; // has the threads that cudaOccupancyMaxPotentialBlockSize recommends
    enum candidate_state state;
    double time_us;   // the median
    double spread_us; // between the quartiles
    uint32_t runs;    // zero for an estimate
};

// The original comes first.
struct candidates {
    struct candidate *items;
    size_t count, capacity;
    unsigned broken; // assumptions that do not hold for every launch
};

static inline bool candidate_is_rewritten(const struct candidate *candidate) {
    return rewrites_count(&candidate->rewrites) > 0;
}

// Whether another shape of the kernel as it is gave other results, which takes a race.
bool candidates_show_race(const struct candidates *candidates);

// The original alone if `equivalence` allows nothing else. All are valid on the device.
struct candidates candidates_list(struct arena *arena, const struct heddle_device *device,
                                  const struct heddle_kernel *kernel,
                                  const struct shape_equivalence *equivalence);

// Puts those after the original in the order of the cost model, given no counts from the kernel.
void candidates_order(struct candidates *candidates, const struct heddle_device *device,
                      const struct heddle_kernel *kernel,
                      const struct shape_equivalence *equivalence);

// The fastest, if it beats the original by more than the noise and no shape has changed the
// results; otherwise the original. A rewrite must gain more than the noise too.
const struct candidate *candidates_best(const struct candidates *candidates);
// Whether the difference between two times is more than their noise.
bool candidate_is_faster(const struct candidate *candidate, const struct candidate *other);

// "timed", "differs" and so on.
const char *candidate_state_name(enum candidate_state state);
