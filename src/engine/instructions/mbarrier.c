// mbarrier. A block runs on one worker, so updates need no atomics. A wait only answers whether
// the phase is over: the loop around it is what yields.
#include "engine/instructions/mbarrier.h"
#include "engine/instructions/families.h"

// What one instruction does to the counts.
struct update {
    uint32_t arrivals, leaving;
    int64_t transactions;
};

static union mbarrier load(const struct warp_call *call, unsigned lane, enum ptx_space space,
                           uint64_t address) {
    union mbarrier barrier;
    call_require_alignment(call, lane, address, sizeof barrier);
    call_peek_or_fault(call, lane, space, address, sizeof barrier, &barrier);
    return barrier;
}

static union mbarrier apply(const struct warp_call *call, unsigned lane, enum ptx_space space,
                            uint64_t address, struct update update) {
    union mbarrier before = load(call, lane, space, address), barrier = before;
    if (update.arrivals > barrier.pending)
        call_fault(call, lane, LAUNCH_ILLEGAL_INSTRUCTION,
                   "makes %u arrivals at an mbarrier whose phase lacks %u of %u", update.arrivals,
                   (unsigned)barrier.pending, (unsigned)barrier.expected);
    barrier.expected -= update.leaving;
    barrier.pending -= update.arrivals;
    barrier.transactions += update.transactions;
    if (!barrier.pending && !barrier.transactions) {
        barrier.pending = barrier.expected;
        barrier.phase ^= 1;
    }
    call_poke_or_fault(call, lane, space, address, sizeof barrier, &barrier);
    call_tell_mbarrier(call, lane, address);
    return before;
}

void mbarrier_complete_copy(const struct warp_call *call, unsigned lane, uint64_t address,
                            uint32_t bytes) {
    apply(call, lane, PTX_SHARED, address, (struct update){.transactions = -(int64_t)bytes});
}

static uint32_t count_of(const struct warp_call *call, unsigned lane) {
    return call->site->source_count > 1 ? call_source(call, 1, lane) : 1;
}

static void run_init(const struct warp_call *call) {
    FOR_EACH_LANE (lane, call->mask) {
        union mbarrier barrier = {0};
        barrier.expected = barrier.pending = count_of(call, lane);
        uint64_t address = call_source(call, 0, lane);
        call_require_alignment(call, lane, address, sizeof barrier);
        call_poke_or_fault(call, lane, call->site->form.space, address, sizeof barrier, &barrier);
    }
}

static void run_update(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    bool drops = ptx_has(form, PTX_MOD_ARRIVE_DROP),
         arrives = drops || ptx_has(form, PTX_MOD_ARRIVE);
    int direction = ptx_has(form, PTX_MOD_EXPECT_TX) - ptx_has(form, PTX_MOD_COMPLETE_TX);
    FOR_EACH_LANE (lane, call->mask) {
        uint32_t count = count_of(call, lane), arrivals = direction ? arrives : count;
        struct update update = {arrivals, drops ? arrivals : 0, direction * (int64_t)count};
        union mbarrier token = apply(call, lane, form->space, call_source(call, 0, lane), update);
        if (call->site->result_count) call_set_result(call, 0, lane, token.bits);
    }
}

static void run_wait(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    bool by_parity = ptx_has(form, PTX_MOD_PARITY);
    FOR_EACH_LANE (lane, call->mask) {
        union mbarrier token = {call_source(call, 1, lane)};
        union mbarrier barrier = load(call, lane, form->space, call_source(call, 0, lane));
        call_set_result(call, 0, lane, barrier.phase != (by_parity ? token.bits & 1 : token.phase));
    }
}

static void run_pending_count(const struct warp_call *call) {
    FOR_EACH_LANE (lane, call->mask)
        call_set_result(call, 0, lane, (union mbarrier){call_source(call, 0, lane)}.pending);
}

// cp.async.mbarrier.arrive adds an arrival to expect, and its finished copies make it at once.
// After inval, threads that are late still find the object as it was, as libcu++'s tests expect.
static void leave_unchanged(const struct warp_call *call) {
    FOR_EACH_LANE (lane, call->mask)
        load(call, lane, call->site->form.space, call_source(call, 0, lane));
}

instruction_handler *mbarrier_handler_for(const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    if (form->opcode == PTX_OP_CP)
        return ptx_has(form, PTX_MOD_NOINC) ? run_update : leave_unchanged;
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++) {
        switch (form->modifiers[i]) {
        case PTX_MOD_INIT: return run_init;
        case PTX_MOD_INVAL: return leave_unchanged;
        case PTX_MOD_ARRIVE:
        case PTX_MOD_ARRIVE_DROP:
        case PTX_MOD_EXPECT_TX:
        case PTX_MOD_COMPLETE_TX: return run_update;
        case PTX_MOD_TEST_WAIT:
        case PTX_MOD_TRY_WAIT: return run_wait;
        case PTX_MOD_PENDING_COUNT: return run_pending_count;
        default: break;
        }
    }
    return NULL;
}
