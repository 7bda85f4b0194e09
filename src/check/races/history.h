// The race detector: remembers who touched each byte, and finds accesses that nothing orders.
//
// For each class of access a cell keeps two stamps. A new stamp replaces one that it comes after;
// of three that are concurrent, the two furthest apart stay (blocks, then warps, then lanes).
// Barriers and __syncwarp nest in that same way, so whatever races with the stamp that was dropped
// also races with one that was kept.
#pragma once

#include "check/races/ordering.h"
#include "check/races/pages.h"

struct stamped_access {
    uint32_t region; // equal addresses in different regions are different memory
    enum access_class class;
    uint32_t size, mask;
    bool contiguous;    // all 32 lanes, each just after the one before
    bool observes;      // its thread learns of the strong writes before it
    bool doubts_strong; // strong accesses are to be held against each other too
    bool misses_writes; // a read that no write of this launch is sure to reach
    uint64_t stamp;     // lane 0's
    struct viewpoint view;
    const uint64_t *addresses; // by lane, aligned
    const uint8_t *stored;     // `size` apart by lane; null for a read or an atomic
};

struct clash {
    const struct stamped_access *access;
    uint32_t lane;
    uint64_t address; // where in the lane's access they meet
    uint64_t earlier; // a stamp
    enum access_class earlier_class;
    bool equal_values; // both wrote the same bytes
};

struct history {
    const struct stamp_layout *layout;
    bool single_block;
    // Two unordered accesses, one of them a write. Returns whether that is a race; if so, the
    // lane's access is not reported again.
    bool (*clashed)(void *context, const struct clash *clash);
    void *context;
    struct pages pages;
};

void history_record(struct history *history, const struct stamped_access *access);
// An asynchronous write has been waited for: its pending stamp becomes `settled`.
void history_settle(struct history *history, uint32_t region, uint64_t address, uint32_t size,
                    uint64_t pending, uint64_t settled);
