// Keeps track of where a diverged warp's lanes are.
#include "engine/run/block.h"

void warp_park(struct abi_warp *state, uint32_t basic_block, uint32_t mask) {
    struct warp *warp = state->owner;
    struct parked_lanes *parked = warp->parked;
    uint32_t place = warp->parked_count;
    while (place && parked[place - 1].basic_block < basic_block) place--;
    if (place && parked[place - 1].basic_block == basic_block) {
        parked[place - 1].mask |= mask;
        return;
    }
    struct parked_lanes moving = {basic_block, mask};
    for (; place < warp->parked_count; place++) {
        struct parked_lanes displaced = parked[place];
        parked[place] = moving;
        moving = displaced;
    }
    parked[warp->parked_count++] = moving;
    state->earliest = moving.basic_block;
}

uint32_t warp_take_next(struct abi_warp *state, uint32_t basic_block, uint32_t mask) {
    struct warp *warp = state->owner;
    if (mask) warp_park(state, basic_block, mask);
    if (!warp->parked_count) return ABI_NO_ENTRY;
    struct parked_lanes next = warp->parked[--warp->parked_count];
    state->earliest =
        warp->parked_count ? warp->parked[warp->parked_count - 1].basic_block : ABI_NO_BLOCK;
    state->mask = next.mask;
    return abi_entry(next.basic_block, false);
}

void warp_retire(struct abi_warp *state, uint32_t mask) {
    struct warp *warp = state->owner;
    struct block *block = warp->block;
    state->live &= ~mask;
    block->live_threads -= lane_count(mask);
    if (block->observer->exited) block->observer->exited(block->watch, warp->index, mask);
    if (warp->at_meeting) meeting_release_complete(warp);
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
