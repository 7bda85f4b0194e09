// Reads what kernels ask of a device from a cubin, the ELF file that holds NVIDIA's machine code.
#pragma once

#include "device/heddle.h"

// Uncompressed, at any alignment. Every function here accepts damaged or foreign bytes.
struct cubin {
    const void *bytes;
    size_t length;
};

struct cubin_kernel {
    const char *name; // points into the cubin
    struct heddle_kernel needs;
    uint32_t local_bytes;
};

// How many bytes its headers say that it has; 0 if this is no cubin. `length` may be far too large.
size_t cubin_extent(struct cubin cubin);
// Null if there is none.
const char *cubin_section(struct cubin cubin, const char *name, size_t *size);
// 90 for sm_90; 0 if this is no cubin.
uint32_t cubin_architecture(struct cubin cubin);
// Whether a device of this architecture can run it.
bool cubin_runs_on(struct cubin cubin, uint32_t device);
// False for an object that -rdc=true has yet to link, whose figures leave out what it calls.
bool cubin_is_linked(struct cubin cubin);
// Lists the kernels. Start with `*cursor` at 0. False after the last.
bool cubin_next_kernel(struct cubin cubin, size_t *cursor, struct cubin_kernel *kernel);
bool cubin_find_kernel(struct cubin cubin, const char *name, struct cubin_kernel *kernel);
