// The meaning of each pure instruction, written once for scalars and for vectors of any width.
//
// Values are integers of their operand's width (i1 for a predicate), whatever they stand for. The
// code is straight-line and must not trap on any input: lanes that are off hold garbage.
#pragma once

#include "ptx/instruction.h"
#include "support/error.h"

#include <llvm-c/Core.h>

struct jit_cpu {
    bool sse41, avx2, fma, f16c, avx512;
    bool has_quick_gathers; // one is quicker than loading its lanes in turn
    bool has_slow_divider;  // it takes as long for a vector as twenty multiplications do
};

struct jit_lanes {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    struct jit_cpu cpu;
    unsigned width; // 1 for scalars, otherwise the lanes of a vector
    // Unless null, an instruction may take a quicker way that serves nearly always. It then says
    // here in which lanes it did.
    LLVMValueRef *is_sure;
};

// A pure instruction's sources or results, at most: a mov may pack or unpack eight.
enum { JIT_MOST_OPERANDS = 16 };

// Sources arrive with offsets and negation applied. Sets one value for each result that is not a
// sink. Fails, naming the instruction, if Heddle lacks this form of it. The guard, cvta and
// isspacep are dealt with before this.
bool jit_compute(const struct jit_lanes *lanes, const struct ptx_instruction *instruction,
                 const LLVMValueRef *sources, LLVMValueRef *results, struct error *error);
