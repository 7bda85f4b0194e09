// The shapes worth trying for one launch, and what is known of each.
#pragma once

#include "device/cost.h"
#include "equivalence/equivalence.h"

enum candidate_state {
    CANDIDATE_UNTRIED,
    CANDIDATE_TIMED,   // or estimated
    CANDIDATE_DIFFERS, // left other values in memory than the original
    CANDIDATE_REFUSED, // by the driver
    CANDIDATE_FAULTED,
};

struct candidate {
    struct launch_shape shape;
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
};

// The original alone if `equivalence` allows nothing else. All are valid on the device.
struct candidates candidates_list(struct arena *arena, const struct heddle_device *device,
                                  const struct heddle_kernel *kernel,
                                  const struct shape_equivalence *equivalence);

// Puts those after the original in the order of the cost model, given no counts from the kernel.
void candidates_order(struct candidates *candidates, const struct heddle_device *device,
                      const struct heddle_kernel *kernel,
                      const struct shape_equivalence *equivalence);

// The fastest, if it beats the original by more than the noise and no shape has changed the
// results; otherwise the original.
const struct candidate *candidates_best(const struct candidates *candidates);
// Whether the difference between two times is more than their noise.
bool candidate_is_faster(const struct candidate *candidate, const struct candidate *other);

// "timed", "differs" and so on.
const char *candidate_state_name(enum candidate_state state);
