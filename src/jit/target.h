// LLVM's side of a compilation: the CPU to compile for, and the way from IR to an object file.
#pragma once

#include "jit/compute.h"
#include "support/text.h"

#include <llvm-c/TargetMachine.h>

enum jit_output {
    JIT_OBJECT,
    JIT_ASSEMBLY,
    JIT_LLVM_IR,
    JIT_FLAT_KERNEL,
    JIT_SSA,
    JIT_SURE_FACTS,
    JIT_LIKELY_FACTS
};

// How much time LLVM may take.
enum jit_effort { EFFORT_LEAST, EFFORT_SOME, EFFORT_FULL };

struct jit_target {
    LLVMTargetMachineRef machine, quick_machine;
    struct jit_cpu cpu;
    bool runs_here;
};

// `level` is x86-64, x86-64-v2, x86-64-v3 or x86-64-v4; null or empty for the CPU at hand.
bool jit_target_open(struct jit_target *target, const char *level, struct error *error);
bool jit_target_emit(const struct jit_target *target, LLVMModuleRef module, enum jit_effort effort,
                     enum jit_output kind, struct text *output, struct error *error);
