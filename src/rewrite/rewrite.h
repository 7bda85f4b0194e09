// Rewrites one launch's kernel into another that leaves the same in memory, as PTX.
//
// Like the proofs of equivalence/, the rewrites take it that the kernel's threads do not race. Each
// thread's floating-point operations keep their order.
#pragma once

#include "equivalence/equivalence.h"
#include "support/text.h"

enum { REWRITE_ALIGNMENT = 16 }; // the widest access

// All zeros leave the kernel as it is. Holds only bytes, so that it can be compared and sent.
struct rewrites {
    uint8_t
        doublings[3];  // a thread does the work of 2^n along each axis, or a block that of blocks
    uint8_t apart;     // a bit for each axis along which they lie a block apart, not side by side
    uint8_t unrolling; // innermost loops are copied 2^n times
    uint8_t resident;  // registers are capped so that so many blocks fit an SM
    bool swapped;      // threadIdx.x walks what was y
    bool constants;    // integer arguments are as in this launch
    bool distinct;     // pointers into different allocations never meet, as with __restrict__
    bool wide;         // neighbouring accesses merge; pointers are aligned as in this launch
};

static inline uint32_t rewrites_factor(const struct rewrites *rewrites, unsigned axis) {
    return 1U << rewrites->doublings[axis];
}

// The rewrites that can be taken away one by one.
enum rewrite_kind {
    REWRITE_X,
    REWRITE_Y,
    REWRITE_Z,
    REWRITE_SWAP,
    REWRITE_WIDE,
    REWRITE_DISTINCT,
    REWRITE_CONSTANTS,
    REWRITE_UNROLLING,
    REWRITE_RESIDENT,
    REWRITE_KIND_COUNT,
};

bool rewrites_have(const struct rewrites *rewrites, enum rewrite_kind kind);
struct rewrites rewrites_without(struct rewrites rewrites, enum rewrite_kind kind);
unsigned rewrites_count(const struct rewrites *rewrites);
// Such as "4 adjacent elements a thread along x".
const char *rewrite_words(struct arena *arena, const struct rewrites *rewrites,
                          enum rewrite_kind kind, const enum axis_equivalence axes[3]);

struct rewrite_subject {
    struct ptx_program *program;
    struct ptx_function *function;
    const struct shape_equivalence *equivalence;
    uint32_t dynamic_shared;
    const uint64_t *allocations; // for each of the facts' arrays, where its own starts; else zero
};

// A piece of the launch's arguments that the kernel reads.
struct argument_use {
    uint32_t offset;
    uint8_t bits;
    uint64_t value;
    bool is_pointer, is_written;
    bool is_constant;    // the new kernel holds `value` in its place
    uint64_t allocation; // of a pointer
};

struct rewritten {
    struct kernel *kernel;
    struct rewrites rewrites;
    struct launch_shape shape; // without dynamic shared memory
    uint32_t shared_bytes, local_bytes;
    LIST_OF(struct argument_use) arguments; // in the kernel's arena
};

// Null if the kernel can be rewritten; otherwise completes "the kernel ...".
const char *rewrite_obstacle(const struct rewrite_subject *subject);
// The grid that these rewrites need with this block.
struct launch_shape rewrite_shape(const struct shape_equivalence *equivalence,
                                  const struct rewrites *rewrites, const uint32_t block[3]);
// Leaves out the rewrites that change nothing. False if one does not apply; otherwise free the
// kernel after.
bool rewrite_kernel(const struct rewrite_subject *subject, const struct rewrites *rewrites,
                    const uint32_t block[3], struct rewritten *rewritten);

#define REWRITTEN_KERNEL "heddle_rewritten"

// A module with the one kernel REWRITTEN_KERNEL, which takes the original's arguments. It declares
// the variables that it names, but for .global ones if `addresses` has them, by kernel variable.
void rewritten_print_module(const struct rewrite_subject *subject,
                            const struct rewritten *rewritten, const uint64_t *addresses,
                            struct text *text);
// CUDA source for the original's own file: the kernel as inline PTX, and a function that launches
// it if the launch is what it assumes. HEDDLE_NAME stands for their name. See
// cli/patch/launcher.cuh.
void rewritten_print_launcher(const struct rewrite_subject *subject,
                              const struct rewritten *rewritten, struct text *text);
