// The cache lines that one block has read, and how soon it reads each again.
//
// The engine runs a block's warps one after another, and a GPU runs them side by side. So time is
// told by a warp's position: how many instructions it has come along its block's path.
#pragma once

#include "device/cost.h"
#include "engine/observer.h"

// A zeroed one is empty.
struct reuse {
    struct held_line *slots;
    size_t count, capacity;
    uint64_t rereads[COST_DISTANCES];
};

// A request's sectors and lines, and those among them that are new to the block.
struct fetch {
    uint64_t requests, sectors, lines, new_sectors, new_lines;
};

static inline void fetch_add(struct fetch *sum, struct fetch more) {
    sum->requests += more.requests;
    sum->sectors += more.sectors;
    sum->lines += more.lines;
    sum->new_sectors += more.new_sectors;
    sum->new_lines += more.new_lines;
}

struct fetch reuse_note(struct reuse *reuse, const struct warp_access *access, uint64_t position);
// It has seen far more than any L1 cache holds.
bool reuse_is_full(const struct reuse *reuse);

void reuse_release(struct reuse *reuse);
