// match, redux and elect: what the lanes that have met compute together.
#include "engine/instructions/families.h"

static uint32_t lanes_matching(const struct warp_call *call, unsigned model) {
    uint64_t value = call_source(call, 0, model);
    uint32_t matching = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        matching |= (uint32_t)(call_source(call, 0, lane) == value) << lane;
    return matching & call->mask;
}

static void run_match_any(const struct warp_call *call) {
    for (uint32_t left = call->mask; left;) {
        uint32_t matching = lanes_matching(call, __builtin_ctz(left));
        FOR_EACH_LANE (lane, matching) call_set_result(call, 0, lane, matching);
        left &= ~matching;
    }
}

// Gives `value` to every lane, and true in a `d|p` pair to the `chosen` lanes.
static void answer(const struct warp_call *call, uint32_t value, uint32_t chosen) {
    FOR_EACH_LANE (lane, call->mask) {
        call_set_result(call, 0, lane, value);
        if (call->site->result_count > 1) call_set_result(call, 1, lane, chosen >> lane & 1);
    }
}

static void run_match_all(const struct warp_call *call) {
    uint32_t all = lanes_matching(call, __builtin_ctz(call->mask)) == call->mask ? call->mask : 0;
    answer(call, all, all);
}

static void run_elect(const struct warp_call *call) {
    unsigned leader = __builtin_ctz(call->mask);
    answer(call, leader, 1U << leader);
}

static void run_redux(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    enum ptx_modifier operation = integer_operation_of(form);
    const uint32_t *values = call->sources[0].narrow;
    uint64_t total = values[__builtin_ctz(call->mask)];
    FOR_EACH_LANE (lane, call->mask & (call->mask - 1))
        total = integer_combine(operation, form->types[0], total, values[lane]);
    answer(call, total, 0);
}

instruction_handler *collective_handler_for(const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    if (form->opcode == PTX_OP_ELECT) return run_elect;
    if (form->opcode == PTX_OP_REDUX) return integer_operation_of(form) ? run_redux : NULL;
    return ptx_has(form, PTX_MOD_ALL) ? run_match_all : run_match_any;
}
