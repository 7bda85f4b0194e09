// Passes that make floating-point results equal to the GPU's. All want a simplified kernel without
// guards, and run in this order, before any instrumenting pass.
#pragma once

#include "ir/kernel.h"

// Fuses products with sums where ptxas would: see contract.c.
void kernel_contract(struct kernel *kernel);
// Gives each NaN that float arithmetic makes the GPU's bits, wherever a program can see them.
void kernel_quiet_nans(struct kernel *kernel);
// Where it is safe, takes .ftz off arithmetic and returns true. The kernel must then run with the
// CPU flushing subnormal sources and results to zero.
bool kernel_flush_by_cpu(struct kernel *kernel);
