// Compiles one kernel of a program for the CPU.
#pragma once

#include "abi/kernel.h"
#include "jit/target.h"
#include "ptx/program.h"

bool jit_compile(const struct jit_target *target, struct ptx_program *program,
                 struct ptx_function *function, const struct abi_variant *variant,
                 enum jit_output kind, struct text *output, struct error *error);
