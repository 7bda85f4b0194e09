// The passes behind rewrite/rewrite.h, in their order. Each wants a simplified kernel.
#pragma once

#include "equivalence/parts.h"
#include "ir/build.h"
#include "rewrite/rewrite.h"

// Until the kernel is jammed, three more special registers say which of a thread's copies runs.
enum { SPECIAL_COPY = PTX_SPECIAL_COUNT };
enum { ALIGNMENT_BITS = __builtin_ctz(REWRITE_ALIGNMENT) };

struct rewriter {
    const struct rewrite_subject *subject;
    struct shape_facts facts;
    struct rewritten *result;
    struct kernel *kernel;
    const struct rewrites *rewrites;
};

static inline const struct argument_use *rewritten_argument(const struct rewritten *rewritten,
                                                            const struct ptx_operand *operand) {
    FOR_EACH_ITEM (argument, &rewritten->arguments)
        if (argument->offset == operand->index && argument->bits == operand->bits) return argument;
    return NULL;
}

// Those that return a boolean say whether they changed anything.

// distinct.c: loads of what nothing writes become .nc, and stores leave loops.
bool use_distinct_pointers(struct rewriter *rewriter);
// place.c: indices and constant arguments become arithmetic, and each copy gets its own memory.
// False if the memory does not fit.
bool place_copies(struct rewriter *rewriter);
// fold.c
void fold_constants(struct rewriter *rewriter);
bool unroll_loops(struct rewriter *rewriter);
// jam.c: false if the copies cannot run together.
bool jam_copies(struct rewriter *rewriter);
// widen.c
bool widen_accesses(struct rewriter *rewriter);
// print.c: the instructions, in a scope of their own. Argument i is in the register heddle_a<i>.
void print_body(const struct rewritten *rewritten, const uint64_t *addresses, struct text *text);
