// The checked tier: events that only the compiler can place.
//
// PTX_OP_WATCH reaches the engine in the lanes where its first source is true or, if its type is a
// float, not finite. The second source is the event, and any others are as listed here.
#pragma once

#include "ir/build.h"

enum watch_event {
    WATCH_USE,          // of unwritten bits; an enum unwritten_use
    WATCH_ZERO_DIVISOR, // of an integer
    WATCH_RESULT,       // of arithmetic; its opcode, its operands' type, and the operands
    WATCH_COMPARISON,   // an operand of one
    WATCH_ATOMIC_OPERAND,
    WATCH_SKIPPED_BARRIER, // lanes branch around one; its line of PTX
    WATCH_DEPENDENCY_WAIT, // griddepcontrol.wait
    WATCH_ACCUMULATOR,     // of a wgmma is used before any wait
};

enum { WATCH_VALUE, WATCH_EVENT, WATCH_DETAILS };

void build_watch(struct builder *builder, enum watch_event event, enum ptx_type type,
                 struct ptx_operand value, const struct ptx_operand *details, uint32_t count);

// After kernel_order. Also marks as PTX_MOD_AWAITED each load whose value a warp-level instruction
// takes before any store, so that no lane of the warp can overtake it; and as PTX_MOD_UPDATE each
// load and store that update one address.
void kernel_add_watches(struct kernel *kernel);
