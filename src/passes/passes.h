// The passes that every kernel goes through. pipeline.c gives their order.
#pragma once

#include "ir/kernel.h"

// With `checked`, hints that the checker minds become watches.
struct kernel *kernel_flatten(struct ptx_program *program, struct ptx_function *function,
                              bool checked, struct error *error);
// Puts constants, arguments and special registers in their uses, drops dead arithmetic, and joins
// blocks that always follow one another.
void kernel_simplify(struct kernel *kernel);
// Turns the guards that an instrumenting pass added into selections and branches.
void kernel_lower_guards(struct kernel *kernel);
// Starts a block wherever lanes may have to wait for others. With `at_barriers`, each barrier gets
// a block to itself, at which the fast tier can hand threads over.
void kernel_split(struct kernel *kernel, bool at_barriers);
// Marks a loop as polling if only a change in memory can end it.
void kernel_find_spins(struct kernel *kernel);

enum kernel_purpose { FOR_RUNNING, FOR_TRACING, FOR_CHECKING };

// Every pass between flattening and the general tier's code, in order. The fast tier starts from
// the same graph.
void kernel_prepare(struct kernel *kernel, enum kernel_purpose purpose);
