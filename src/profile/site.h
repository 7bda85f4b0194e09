// One thread's counts for one memory instruction. This is the hot path of `heddle profile`.
//
// An instruction's requests nearly always repeat a few arrangements of lanes at different places.
// So the site remembers the last ones, and their cost at each alignment met so far. A request that
// matches takes a few vector comparisons and an increment.
#pragma once

#include "engine/observer.h"
#include "profile/counters.h"

enum { SITE_ARRANGEMENTS = 16 };

struct site_tally {
    uint32_t size;
    uint8_t space, kind;
    uint8_t alignment_shift, alignment_bits;
    struct arrangement *current; // null before the first request

    struct arena *arena;
    struct arrangement *arrangements[SITE_ARRANGEMENTS];
    uint64_t signatures[SITE_ARRANGEMENTS];
    unsigned next_replaced;

    struct site_tally *next; // for the same instruction in another space
    enum traffic traffic;
    struct traffic_counts counts;
    uint64_t low, high; // the addresses touched lie from the first up to the second
    struct request_example *example;
};

// Null for a space that is not profiled.
struct site_tally *site_create(struct arena *arena, const struct warp_access *access);
// For a texture or surface instruction, which is one request however many texels it shows.
struct site_tally *site_create_for_texels(struct arena *arena, const struct abi_site *site);
void site_count_texels(struct site_tally *site, const struct warp_access *access);
typedef void site_counter(struct site_tally *site, const struct warp_access *access,
                          uint64_t block);
site_counter *site_counter_for_this_cpu(void);
// Brings `counts`, `low` and `high` up to date.
void site_settle(struct site_tally *site);
