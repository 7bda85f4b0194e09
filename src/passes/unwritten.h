// The checked tier: beside each value that may come from memory runs a shadow of its unwritten
// bits.
//
// Moves, packing, masks and selections carry the bits exactly, so copying padding is harmless.
// Arithmetic spoils its whole result, and gives it a shadow of alternating bits that tells it from
// a mere copy. Nothing is reported until such bits matter: WATCH_USE runs in the lanes where they
// decide a branch or an address, and the observer sees those that are stored.
//
// A load gains as many results, and a store as many sources, as it has values: their shadows.
#pragma once

#include "support/base.h"

#define UNWRITTEN_COMPUTED UINT64_C(0x5555555555555555)

// WATCH_USE has one of the first three.
enum unwritten_use { USE_BRANCH, USE_ADDRESS, USE_OPERAND, USE_RESULT, USE_ATOMIC, USE_PRINTED };

struct kernel;

// After kernel_simplify. Applies passes/idioms.h and passes/watches.h first.
void analysis_follow_unwritten(struct kernel *kernel);

// True of the computed pattern however it has been shifted, and of no bit field.
static inline bool unwritten_byte_is_computed(uint8_t bits) {
    return bits & (bits - 1) && !(bits & bits >> 1);
}
