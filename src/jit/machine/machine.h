// Guesses what ptxas makes of a kernel: how many instructions of which pipes, and which it fuses.
#pragma once

#include "abi/machine.h"
#include "ir/kernel.h"

struct machine_code {
    LIST_OF(struct abi_step) steps;
    LIST_OF(uint32_t) operands;     // registers, numbered anew
    struct abi_schedule *schedules; // by basic block
    uint32_t register_count;
};

// Needs the kernel's order and liveness. `sites` are those of its traced tier.
struct machine_code machine_code_of(struct arena *arena, const struct kernel *kernel,
                                    const struct abi_site *sites, size_t site_count);

// ---- Parts

// What an instruction costs by itself. `steady_divisor`: its last source is the same in every
// iteration of its loop.
struct abi_step machine_price(const struct ptx_instruction *instruction, bool steady_divisor);
// Sets `width` and `merged` where ptxas would join neighbouring accesses of shared memory.
void machine_widen(const struct kernel *kernel, struct machine_code *code);
