// One thread's counts for one memory instruction. This is the hot path of `heddle profile`.
//
// An instruction's requests nearly always repeat one arrangement of lanes at different places. So
// the site remembers the last arrangement, and its cost at each alignment met so far. A request
// that matches takes a few vector comparisons and an increment.
#pragma once

#include "engine/observer.h"
#include "profile/counters.h"

// What a site keeps of one alignment: how many requests are not yet in its counts, and their cost.
struct site_alignment {
    uint64_t requests;
    struct request_cost cost;
};

struct site_tally {
    uint32_t mask;
    uint32_t size;
    uint8_t space, kind;
    uint8_t alignment_shift;
    uint32_t alignment_bits;
    uint64_t offsets[WARP_SIZE];        // from the first lane that takes part
    uint64_t active[WARP_SIZE];         // the mask, as all ones or zeros for each lane
    uint64_t lowest_base, highest_base; // of that lane, over the requests not yet counted
    struct site_alignment *alignments;

    struct site_tally *next; // for the same instruction in another space
    enum traffic traffic;
    struct traffic_counts counts;
    uint64_t low, high; // the addresses touched lie from the first up to the second
    struct request_example *example;
};

// Null for a space that is not profiled.
struct site_tally *site_create(struct arena *arena, const struct warp_access *access);
typedef void site_counter(struct site_tally *site, const struct warp_access *access,
                          uint64_t block);
site_counter *site_counter_for_this_cpu(void);
// Brings `counts`, `low` and `high` up to date.
void site_settle(struct site_tally *site);
