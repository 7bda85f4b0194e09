// Keeps track of where a diverged warp's lanes are.
#include "engine/run/block.h"

static void park_behind(struct abi_warp *state, struct parked_lanes lanes) {
    struct parked_lanes *parked = state->owner->parked;
    uint32_t place = state->parked_behind;
    while (place && parked[place - 1].basic_block < lanes.basic_block) place--;
    if (place && parked[place - 1].basic_block == lanes.basic_block) {
        parked[place - 1].mask |= lanes.mask;
        return;
    }
    for (; place < state->parked_behind; place++) {
        struct parked_lanes displaced = parked[place];
        parked[place] = lanes;
        lanes = displaced;
    }
    parked[state->parked_behind++] = lanes;
}

void warp_park(struct abi_warp *state, uint32_t basic_block, uint32_t mask) {
    if (basic_block > state->earliest) {
        park_behind(state, (struct parked_lanes){basic_block, mask});
        return;
    }
    if (basic_block < state->earliest && state->earliest_mask) {
        park_behind(state, (struct parked_lanes){state->earliest, state->earliest_mask});
        state->earliest_mask = 0;
    }
    state->earliest = basic_block;
    state->earliest_mask |= mask;
}

uint32_t warp_take_next(struct abi_warp *state, uint32_t basic_block, uint32_t mask) {
    if (mask) warp_park(state, basic_block, mask);
    if (!state->earliest_mask) return ABI_NO_BLOCK;
    uint32_t entry = state->earliest;
    struct parked_lanes behind = {ABI_NO_BLOCK, 0};
    if (state->parked_behind) behind = state->owner->parked[--state->parked_behind];
    state->mask = state->earliest_mask;
    state->earliest = behind.basic_block;
    state->earliest_mask = behind.mask;
    return entry;
}

void warp_retire(struct abi_warp *state, uint32_t mask) {
    struct warp *warp = state->owner;
    struct block *block = warp->block;
    state->live &= ~mask;
    block->live_threads -= lane_count(mask);
    if (warp->at_collective) collective_release_complete(warp);
    if (block->barriers_in_use) barrier_release_complete(block);
}

void warp_wait(struct warp *warp, uint32_t mask, uint32_t resume_at, const struct abi_site *site) {
    const struct abi_site **sites = warp_waiting_sites(warp);
    if (mask == ALL_LANES) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) warp->resume_at[lane] = resume_at;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) sites[lane] = site;
        return;
    }
    FOR_EACH_LANE (lane, mask) {
        warp->resume_at[lane] = resume_at;
        sites[lane] = site;
    }
}

void warp_wake(struct warp *warp, uint32_t mask) {
    while (mask) {
        uint32_t together = lanes_like_first(warp->resume_at, mask);
        warp_park(warp->state, warp->resume_at[first_lane(mask)], together);
        mask &= ~together;
    }
}
