// Which registers can be kept as scalars, in a warp whose lanes are together and in one whose
// lanes have parted.
//
// A diverged warp runs the earliest block at which lanes wait. The blocks at which others may be
// parked meanwhile are that block's frontier ("thread frontiers": Diamos and others, 2011). A
// register can stay a scalar exactly if it is never written while parked lanes still need it. That
// one rule covers values that differ by branch and values that leave a loop at different turns, on
// any graph.
#pragma once

#include "analysis/shape.h"

// What a block's instructions leave to vectors once lanes have parted.
struct vector_work {
    uint32_t instructions, scattered_accesses;
    bool splits; // its lanes may take different ways out
};

struct divergence {
    struct vector_work *work;           // by block
    struct shape *converged, *diverged; // by slot
    struct bitset *frontiers;           // by block
    struct bitset *parked_needs;        // by block: the slots that its frontier's lanes will read
    struct bitset may_wait;             // blocks that lanes may reach by parting, or be parked at
};

// The kernel must be ordered, with its liveness found and its registers defined.
struct divergence divergence_analyse(struct kernel *kernel, const struct warp_layout *layout);

// The shape of a source, given that of the register that it names, if it names one.
struct shape shape_of_register_operand(struct shape held, const struct ptx_operand *operand);
