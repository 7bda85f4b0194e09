// The instructions that belong to the thread model itself, and the way to all the others.
#include "engine/run/block.h"
#include "engine/run/job.h"

#include <inttypes.h>
#include <time.h>

// Cycles pass as on a GPU that runs at about 2 GHz.
enum { CYCLES_A_NANOSECOND = 2 };

void shuffle_sources(const struct warp_call *call, uint8_t *sources, uint32_t *in_range) {
    const struct ptx_form *form = &call->site->form;
    // All ones for the one mode that applies, so that the loop has no branch and is vectorised.
    int32_t up = -ptx_has(form, PTX_MOD_UP), down = -ptx_has(form, PTX_MOD_DOWN);
    int32_t across = -ptx_has(form, PTX_MOD_BFLY), indexed = ~(up | down | across);
    int32_t lanes[WARP_SIZE], fits[WARP_SIZE];
    for (int32_t own = 0; own < WARP_SIZE; own++) {
        int32_t choice = (int32_t)(call->sources[1].narrow[own] % WARP_SIZE);
        int32_t limits = (int32_t)call->sources[2].narrow[own], segment = limits >> 8 & 31;
        int32_t bound = (own & segment) | (limits & 31 & ~segment);
        int32_t source = ((own - choice) & up) | ((own + choice) & down) |
                         ((own ^ choice) & across) |
                         (((own & segment) | (choice & ~segment)) & indexed);
        fits[own] = ((source - bound) ^ up) - up <= 0;
        lanes[own] = fits[own] ? source : own;
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) sources[lane] = (uint8_t)lanes[lane];
    if (in_range) memcpy(in_range, fits, sizeof fits);
}

// What a lane reads from one that is not there is undefined; here it is zero.
static void shuffle(const struct warp_call *call) {
    uint8_t sources[WARP_SIZE];
    uint32_t in_range[WARP_SIZE], offered[WARP_SIZE];
    shuffle_sources(call, sources, in_range);
    memcpy(offered, call->sources[0].narrow, sizeof offered);
    FOR_EACH_LANE (lane, ~call->mask) offered[lane] = 0;
    FOR_EACH_LANE (lane, call->mask) call->results[0].narrow[lane] = offered[sources[lane]];
    FOR_EACH_LANE (lane, call->site->result_count > 1 ? call->mask : 0)
        call->results[1].narrow[lane] = in_range[lane];
}

static void set_all(const struct warp_call *call, uint64_t value) {
    FOR_EACH_LANE (lane, call->mask) call_set_result(call, 0, lane, value);
}

static void vote(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    uint32_t ballot = 0, voters = call->warp->members;
    FOR_EACH_LANE (lane, voters) ballot |= (uint32_t)(call_source(call, 0, lane) & 1) << lane;
    bool all = ballot == voters;
    set_all(call, ptx_has(form, PTX_MOD_BALLOT) ? ballot
                  : ptx_has(form, PTX_MOD_ALL)  ? all
                  : ptx_has(form, PTX_MOD_ANY)  ? ballot != 0
                                                : all || !ballot);
}

static void tally(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    const struct warp *warp = call->warp;
    set_all(call, ptx_has(form, PTX_MOD_POPC)  ? warp->true_votes
                  : ptx_has(form, PTX_MOD_AND) ? warp->true_votes == warp->votes
                                               : warp->true_votes != 0);
}

static void active_mask(const struct warp_call *call) {
    set_all(call, call->mask);
}

static void read_clock(const struct warp_call *call) {
    enum ptx_special which = call_source(call, 0, first_lane(call->mask));
    uint64_t time = now_ns() * CYCLES_A_NANOSECOND;
    if (which == PTX_SPECIAL_GLOBALTIMER || which == PTX_SPECIAL_GLOBALTIMER_LO ||
        which == PTX_SPECIAL_GLOBALTIMER_HI) {
        struct timespec wall;
        clock_gettime(CLOCK_REALTIME, &wall);
        time = (uint64_t)wall.tv_sec * 1000000000 + (uint64_t)wall.tv_nsec;
    }
    bool high = which == PTX_SPECIAL_CLOCK_HI || which == PTX_SPECIAL_GLOBALTIMER_HI;
    set_all(call, high ? time >> 32 : time);
}

static void fence(const struct warp_call *call) {
    // An exchange is a full fence on x86, and one that ThreadSanitizer understands.
    atomic_uint word;
    if (!ptx_has(&call->site->form, PTX_MOD_CTA)) atomic_exchange(&word, 0);
}

static void trap(const struct warp_call *call) {
    unsigned lane = first_lane(call->mask);
    if (call->site->source_count)
        call_fault(call, lane, LAUNCH_ILLEGAL_ADDRESS,
                   "calls through the pointer 0x%" PRIx64
                   ", which is no device function of that type",
                   call_source(call, 0, lane));
    call_fault(call, lane, LAUNCH_TRAPPED, "executes a trap");
}

// For instructions whose whole effect is that lanes meet, that a loop yields, or that an observer
// sees them. A sleep may last no time at all.
static void pass(const struct warp_call *call) {
    (void)call;
}

instruction_handler *handler_of(const struct abi_site *site, void *notes) {
    switch (site->form.opcode) {
    case PTX_OP_SHFL: return shuffle;
    case PTX_OP_VOTE: return vote;
    case PTX_OP_TALLY: return tally;
    case PTX_OP_ACTIVEMASK: return active_mask;
    case PTX_OP_CLOCK: return read_clock;
    case PTX_OP_CLUSTER_ARRIVE: return cluster_arrive;
    case PTX_OP_CLUSTER_TEST: return cluster_test;
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE: return fence;
    case PTX_OP_TRAP:
    case PTX_OP_BRKPT: return trap;
    case PTX_OP_BAR:
    case PTX_OP_BARRIER:
    case PTX_OP_NANOSLEEP:
    case PTX_OP_WATCH: return pass;
    default: return instruction_handler_for(site, notes);
    }
}

void warp_execute(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                  union abi_lanes *operands) {
    struct warp *warp = state->owner;
    const struct observer *observer = warp->block->observer;
    struct warp_call call = {warp, site, mask, operands, operands + site->source_count, NULL};
    if (observer->instruction)
        observer->instruction(warp->block->watch, warp->index, mask, site, operands, call.results);
    call_run(call);
    if (observer->instruction_done)
        observer->instruction_done(warp->block->watch, warp->index, mask, site, operands,
                                   call.results);
}

const struct launch *call_launch(const struct warp_call *call) {
    return call->warp->block->job->launch;
}

uint32_t call_warp_index(const struct warp_call *call) {
    return call->warp->index;
}
