// What holds of each register of a flat kernel wherever it is read, in any thread of any launch.
#pragma once

#include "analysis/flat.h"

// A root is a 64-bit argument or a global variable. A set has a bit for each, and these two.
enum { MOST_ROOTS = 62 };
#define ROOT_NOT_GLOBAL (UINT64_C(1) << 62)
#define ROOT_UNKNOWN (UINT64_C(1) << 63)

// The origin in `value` is what it is an offset from. The sets leave nothing out, as a proof needs.
struct register_facts {
    struct value_facts value;
    uint64_t roots;  // those that it may have been computed from, in any way
    uint64_t tables; // those whose memory it may have been loaded from
};

struct register_analysis {
    const struct kernel *kernel;
    struct register_facts *registers;
    LIST_OF(struct ptx_operand) roots;
};

const struct register_analysis *registers_analyse(struct arena *arena, const struct kernel *kernel);
struct register_facts registers_read(const struct register_analysis *analysis,
                                     const struct ptx_operand *operand);

// The roots that it may point into. Zero if it may point elsewhere.
static inline uint64_t roots_reached(struct register_facts facts) {
    return facts.roots < ROOT_NOT_GLOBAL && !facts.tables ? facts.roots : 0;
}
