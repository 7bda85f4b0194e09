// The passes that every kernel goes through. pipeline.c gives their order.
#pragma once

#include "ir/kernel.h"

// With `checked`, hints that the checker minds become watches.
struct kernel *kernel_flatten(struct ptx_program *program, struct ptx_function *function,
                              bool checked, struct error *error);
// Puts constants, arguments and special registers in their uses, drops dead arithmetic, and joins
// blocks that always follow one another.
void kernel_simplify(struct kernel *kernel);
void kernel_split_sign_tests(struct kernel *kernel);
// Turns the guards that an instrumenting pass added into selections and branches.
void kernel_lower_guards(struct kernel *kernel);
// Starts a block wherever lanes may have to wait for others. With `restartable`, also wherever the
// fast tier may give up, so that giving up never repeats a side effect.
void kernel_split(struct kernel *kernel, bool restartable);
// Moves arithmetic from the start of a turn to the end of the one before, if fewer registers go
// round.
void kernel_rotate_loops(struct kernel *kernel);
// Marks a loop as polling if only a change in memory can end it.
void kernel_find_spins(struct kernel *kernel);

// Turns short branches that part a warp's lanes into straight code.
void kernel_linearise(struct kernel *kernel);
// Gives the number 0, which the fast tier passes by itself, to a kernel's only barrier.
void kernel_renumber_barriers(struct kernel *kernel);

enum kernel_purpose { FOR_RUNNING, FOR_TRACING, FOR_CHECKING };

// Every pass between flattening and code, in order. The fast and general tiers get the same graph,
// because a block moves from one to the other.
void kernel_prepare(struct kernel *kernel, enum kernel_purpose purpose);
