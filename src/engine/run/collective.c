// Shuffles, votes and their kin. Lanes meet by operation and member mask, even at different
// instructions, once every live lane of the mask has come.
#include "engine/run/block.h"

static const uint32_t *member_masks(const struct abi_site *site, uint32_t mask,
                                    const union abi_lanes *operands, uint32_t *implied) {
    enum member_mask kind = member_mask_of(&site->form);
    if (kind == MEMBERS_NAMED) return operands[site->source_count - 1].narrow;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        implied[lane] = kind == MEMBERS_ALL ? ALL_LANES : mask;
    return implied;
}

static void report_collective(const struct warp_call *call, uint32_t named) {
    struct warp *warp = call->warp;
    struct warp_collective collective = {warp->index, call->mask, named, warp_waiting_sites(warp),
                                         NULL};
    uint8_t sources[WARP_SIZE] = {0};
    if (call->site->form.opcode == PTX_OP_SHFL) {
        shuffle_sources(call, sources, NULL);
        collective.source_lanes = sources;
    }
    warp->block->observer->warp_met(warp->block->watch, &collective);
}

static void hold_collective(const struct warp_call *call, uint32_t named, uint32_t here) {
    call->warp->members = named & here;
    if (call->warp->block->observer->warp_met && !call->site->internal)
        report_collective(call, named);
    call_run(*call);
}

// Results of different operations share the stash, so it keeps each lane in one place.
static void stash_results(const struct warp_call *call) {
    for (unsigned i = 0; i < call->site->result_count; i++)
        FOR_EACH_LANE (lane, call->mask)
            call->warp->stash[i].wide[lane] = call->site->wide_results >> i & 1
                                                  ? call->results[i].wide[lane]
                                                  : call->results[i].narrow[lane];
}

static void meet_from_stash(struct warp *warp, const struct abi_site *site, uint32_t lanes) {
    union abi_lanes operands[ABI_MAX_OPERANDS];
    struct warp_call call = {warp, site, lanes, operands, operands + site->source_count, NULL};
    for (unsigned i = 0; i < site->source_count; i++)
        FOR_EACH_LANE (lane, lanes) {
            if (site->wide_sources >> i & 1)
                operands[i].wide[lane] = warp->stash[i].wide[lane];
            else
                operands[i].narrow[lane] = (uint32_t)warp->stash[i].wide[lane];
        }
    hold_collective(&call, warp->named[first_lane(lanes)], lanes);
    stash_results(&call);
    warp->at_collective &= ~lanes;
    warp->answered |= lanes;
    warp_wake(warp, lanes);
}

void collective_release_complete(struct warp *warp) {
    const struct abi_site **sites = warp_waiting_sites(warp);
    for (uint32_t left = warp->at_collective; left;) {
        const struct abi_site *site = sites[first_lane(left)];
        uint32_t named = warp->named[first_lane(left)], lanes = 0;
        FOR_EACH_LANE (lane, lanes_like_first(warp->named, left)) {
            if (memcmp(&sites[lane]->form, &site->form, sizeof site->form) != 0) continue;
            lanes |= 1U << lane;
            if (sites[lane]->result_count > site->result_count) site = sites[lane];
        }
        left &= ~lanes;
        if (!(named & warp->state->live & ~lanes)) meet_from_stash(warp, site, lanes);
    }
}

static void wait_for_others(const struct warp_call *call, uint32_t named) {
    struct warp *warp = call->warp;
    if (!warp->stash) warp->stash = allocate_aligned(ABI_MAX_OPERANDS * sizeof *warp->stash);
    FOR_EACH_LANE (lane, call->mask) {
        warp->named[lane] = named;
        for (unsigned i = 0; i < call->site->source_count; i++)
            warp->stash[i].wide[lane] = call_source(call, i, lane);
    }
    warp_wait(warp, call->mask, call->site->basic_block, call->site);
    warp->at_collective |= call->mask;
}

static void take_answers(const struct warp_call *call) {
    for (unsigned i = 0; i < call->site->result_count; i++)
        FOR_EACH_LANE (lane, call->mask)
            call_set_result(call, i, lane, call->warp->stash[i].wide[lane]);
    call->warp->answered &= ~call->mask;
}

uint32_t collective_arrive(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                           union abi_lanes *operands) {
    struct warp *warp = state->owner;
    const struct block *block = warp->block;
    struct warp_call call = {
        warp, site, mask & warp->answered, operands, operands + site->source_count, NULL};
    uint32_t done = call.mask, arriving = mask & ~done, implied[WARP_SIZE];
    if (done) take_answers(&call);
    if (!arriving) return done;

    const uint32_t *named = member_masks(site, arriving, operands, implied);
    if (block->watch && !site->internal) {
        warp_wait(warp, arriving, site->basic_block, site);
        if (block->observer->arrive)
            block->observer->arrive(block->watch, warp->index, arriving, site, named);
    }
    for (uint32_t left = arriving; left; left &= ~call.mask) {
        call.mask = lanes_like_first(named, left);
        uint32_t members = named[first_lane(left)];
        if (members & state->live & ~arriving) {
            wait_for_others(&call, members);
        } else {
            hold_collective(&call, members, arriving);
            done |= call.mask;
        }
    }
    if (done != mask) collective_release_complete(warp);
    return done;
}
