// One kernel, from PTX to an object file or to an earlier stage.
#pragma once

#include "abi/kernel.h"
#include "jit/target.h"
#include "passes/ssa/passes.h"

struct jit_request {
    struct abi_variant variant;
    enum jit_output output;
    const char
        *after; // the last pass to run, or "build" for none, before SSA form is printed; or null
};

bool jit_compile(const struct jit_target *target, struct ptx_program *program,
                 struct ptx_function *function, const struct jit_request *request,
                 struct text *output, struct error *error);

// Those from `first` to `last`, where null is no limit. Validates after each.
bool jit_run_passes(struct ssa_unit *unit, const char *first, const char *last,
                    struct error *error);
void jit_print_ssa(struct ssa_function *function, enum jit_output kind, struct text *output);
