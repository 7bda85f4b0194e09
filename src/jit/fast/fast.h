// The fast tier: one function that runs all of a block's threads, for one block shape.
#pragma once

#include "jit/emitter.h"
#include "passes/ssa/passes.h"

// The unit must have been through every pass.
bool emit_fast_tier(struct emitter *emitter, const struct ssa_unit *unit);
