// A kernel's registers, shared memory, barriers and launch bounds on one device.
//
// Only machine code knows the registers, and they differ between architectures. So the figures
// come from the program's own machine code for the device, else from ptxas, else from an estimate.
// Never refuse a launch over registers that are only estimated.
#pragma once

#include "binary/cubin.h"
#include "device/heddle.h"
#include "ptx/program.h"
#include "support/text.h"

enum resources_origin { RESOURCES_MACHINE_CODE, RESOURCES_PTXAS, RESOURCES_ESTIMATE };

struct kernel_resources {
    struct heddle_kernel kernel; // the launch's own fields, such as dynamic_shared, are zero
    uint32_t local_bytes;        // each thread's stack frame, spills included
    enum resources_origin origin;
    uint32_t architecture; // that the figures were compiled for; 0 if they come from PTX alone
};

struct resources_query {
    const struct heddle_device *device;
    const char *kernel;         // as the PTX spells it
    const struct cubin *cubins; // the program's machine code, of any architectures; may be none
    size_t cubin_count;
    struct ptx_program *program; // may be null
    // ptxas takes 20 ms or more, so leave this off where an estimate will do. It is looked for in
    // HEDDLE_PTXAS, on PATH, and in /usr/local/cuda/bin.
    bool may_run_ptxas;
};

// Fails only if neither the machine code nor the PTX holds the kernel in a form that can be read.
bool resources_find(const struct resources_query *query, struct kernel_resources *resources,
                    struct error *error);
// Has ptxas make a cubin of one kernel, or of all if `kernel` is null. False if it cannot.
bool resources_assemble(struct ptx_text text, const char *kernel, uint32_t architecture,
                        struct text *cubin);
// What ptxas makes of the kernel under __launch_bounds__(threads, blocks). False if it cannot.
bool resources_under_bounds(struct ptx_text text, const char *kernel, uint32_t architecture,
                            uint32_t threads, uint32_t blocks, struct kernel_resources *resources);
// "machine-code", "ptxas" or "estimate".
const char *resources_origin_name(enum resources_origin origin);
// The first line that ptxas printed when it last refused this thread a text, or null.
const char *resources_last_refusal(void);
