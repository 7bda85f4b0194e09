// Searches the rewrites of one launch: a spread of likely ones, then the neighbours of the best.
#pragma once

#include "tune/ranges.h"
#include "tune/tuner.h"

struct climb {
    struct tuner *tuner;
    struct tune_group *group;
    const struct heddle_device *device;
    struct rewrite_subject subject;
    struct candidates *candidates;
    // Readies a new candidate to be timed, or times it. False if it cannot run.
    bool (*prepare)(void *context, struct candidate *candidate, const struct rewritten *rewritten);
    // Whether a candidate leaves what the original does. Null where timing it has shown that.
    bool (*verify)(void *context, const struct rewritten *rewritten);
    void *context;

    uint64_t exploring_ns, deadline_ns; // when to stop looking further, and altogether
    size_t explored;                    // the candidate whose neighbours were last added, plus one
    bool seeded;
};

// Completes a climb whose fields up to `context` are set, but for the subject's allocations. False,
// with the reason in the group's summary, if there is to be none.
bool climb_begin(struct climb *climb, const struct launch_memory *memory);
// Once all candidates so far have their times: adds some more, and says whether it did.
bool climb_extend(struct climb *climb);
// Sends the code of each candidate that could turn out to be the one to use.
void climb_end(struct climb *climb);

// For each later launch of a group that was climbed: notes the assumptions that it breaks.
// `allocation_of` gives where the allocation that holds an address starts, or zero.
void climb_follow(struct tuner *tuner, struct tune_group *group, const struct launch_shape *shape,
                  uint32_t dynamic_shared, const uint8_t *arguments,
                  uint64_t (*allocation_of)(void *context, uint64_t address), void *context);
