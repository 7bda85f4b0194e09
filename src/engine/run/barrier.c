// Block barriers in the general tier. They meet by number, and count live threads only.
#include "engine/run/block.h"

// A barrier with a thread count counts whole warps, each once all its live lanes have come.
static uint32_t counted_threads(const struct block *block, const struct barrier *barrier) {
    uint32_t threads = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (barrier->arrived[i] && !(block->warps[i].state->live & ~barrier->arrived[i]))
            threads += WARP_SIZE;
    return threads;
}

static bool every_live_thread_arrived(const struct block *block, const struct barrier *barrier) {
    if (barrier->threads < block->live_threads) return false;
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (block->warps[i].state->live & ~barrier->arrived[i]) return false;
    return true;
}

static void release(struct block *block, uint32_t number) {
    struct barrier *barrier = &block->barriers[number];
    if (block->observer->barrier_met)
        block->observer->barrier_met(
            block->watch, &(struct barrier_collective){number, block->warp_count, barrier->arrived,
                                                       barrier->waiting, block->waiting_sites,
                                                       barrier->expected != 0});
    for (uint32_t i = 0; i < block->warp_count; i++) {
        struct warp *warp = &block->warps[i];
        if (barrier->waiting[i]) {
            warp->true_votes = barrier->true_votes;
            warp->votes = barrier->threads;
            warp->at_barrier &= ~barrier->waiting[i];
            warp_wake(warp, barrier->waiting[i]);
        }
        barrier->arrived[i] = barrier->waiting[i] = 0;
    }
    barrier->threads = barrier->expected = barrier->true_votes = 0;
    block->barriers_in_use &= ~(1U << number);
}

void barrier_release_complete(struct block *block) {
    FOR_EACH_LANE (number, block->barriers_in_use) {
        const struct barrier *barrier = &block->barriers[number];
        if (every_live_thread_arrived(block, barrier) ||
            (barrier->expected && counted_threads(block, barrier) >= barrier->expected))
            release(block, number);
    }
}

static void barrier_add_lanes(struct warp *warp, uint32_t number, uint32_t mask, bool waits) {
    struct barrier *barrier = &warp->block->barriers[number];
    warp->block->barriers_in_use |= 1U << number;
    barrier->threads += lane_count(mask & ~barrier->arrived[warp->index]);
    barrier->arrived[warp->index] |= mask;
    if (!waits) return;
    barrier->waiting[warp->index] |= mask;
    warp->at_barrier |= mask;
}

void barrier_arrive(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                    union abi_lanes *operands, uint32_t next) {
    struct warp *warp = state->owner;
    struct block *block = warp->block;
    const uint32_t *numbers = operands[0].narrow;
    bool reduces = ptx_has(&site->form, PTX_MOD_RED), waits = !ptx_has(&site->form, PTX_MOD_ARRIVE);
    if (block->observer->arrive)
        block->observer->arrive(block->watch, warp->index, mask, site, numbers);
    warp_wait(warp, mask, next, site);
    for (uint32_t left = mask; left;) {
        uint32_t lanes = lanes_like_first(numbers, left), first = first_lane(lanes);
        left &= ~lanes;
        if (numbers[first] >= BARRIER_COUNT)
            call_fault(&(struct warp_call){.warp = warp, .site = site}, first,
                       LAUNCH_ILLEGAL_INSTRUCTION, "names barrier %u, but a block has only %d",
                       numbers[first], BARRIER_COUNT);
        struct barrier *barrier = &block->barriers[numbers[first]];
        barrier_add_lanes(warp, numbers[first], lanes, waits);
        if (site->source_count > 1 + reduces) barrier->expected = operands[1].narrow[first];
        FOR_EACH_LANE (lane, reduces ? lanes : 0)
            barrier->true_votes += operands[site->source_count - 1].narrow[lane];
    }
    if (!waits) warp_park(state, next, mask);
    barrier_release_complete(block);
}
