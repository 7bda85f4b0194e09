// The kinds of rewrite, and what each is called.
#include "rewrite/rewrite.h"

#include <string.h>

struct rewrites rewrites_without(struct rewrites rewrites, enum rewrite_kind kind) {
    switch (kind) {
    case REWRITE_SWAP: rewrites.swapped = false; break;
    case REWRITE_WIDE: rewrites.wide = false; break;
    case REWRITE_DISTINCT: rewrites.distinct = false; break;
    case REWRITE_CONSTANTS: rewrites.constants = false; break;
    case REWRITE_UNROLLING: rewrites.unrolling = 0; break;
    case REWRITE_RESIDENT: rewrites.resident = 0; break;
    default:
        rewrites.doublings[kind - REWRITE_X] = 0;
        rewrites.apart &= (uint8_t) ~(1U << (kind - REWRITE_X));
    }
    return rewrites;
}

bool rewrites_have(const struct rewrites *rewrites, enum rewrite_kind kind) {
    struct rewrites fewer = rewrites_without(*rewrites, kind);
    return memcmp(&fewer, rewrites, sizeof fewer) != 0;
}

unsigned rewrites_count(const struct rewrites *rewrites) {
    unsigned count = 0;
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
        count += rewrites_have(rewrites, kind);
    return count;
}

const char *rewrite_words(struct arena *arena, const struct rewrites *rewrites,
                          enum rewrite_kind kind, const enum axis_equivalence axes[3]) {
    switch (kind) {
    case REWRITE_SWAP: return "x and y swapped, so that threadIdx.x walks what was y";
    case REWRITE_WIDE: return "neighbouring loads and stores merged into wide ones";
    case REWRITE_DISTINCT: return "pointers as __restrict__";
    case REWRITE_CONSTANTS: return "integer arguments as constants";
    case REWRITE_UNROLLING:
        return arena_format(arena, "inner loops unrolled %u times more", 1U << rewrites->unrolling);
    case REWRITE_RESIDENT:
        return arena_format(arena, "registers capped so that %u blocks share an SM",
                            rewrites->resident);
    default: break;
    }
    unsigned axis = kind - REWRITE_X, factor = rewrites_factor(rewrites, axis);
    char name = "xyz"[axis];
    if (axes[axis] == AXIS_FIXED)
        return arena_format(arena, "the work of %u blocks along %c in each block, interleaved",
                            factor, name);
    if (rewrites->apart >> axis & 1)
        return arena_format(arena, "%u elements a thread along %c, a block apart", factor, name);
    return arena_format(arena, "%u adjacent elements a thread along %c", factor, name);
}
