// The program's kernels and variables, by the host addresses under which it registered them.
//
// Registration only takes notes. A module's PTX is unpacked and scanned, and its variables are
// placed, when one of its kernels or variables is first used.
#pragma once

#include "cudart/runtime.h"

struct module;

// What the program can change about a kernel.
struct kernel_settings {
    struct kernel_resources resources;
    int carveout; // a percentage, or cudaSharedmemCarveoutDefault
};

enum kernel_nature { KERNEL_UNKNOWN, KERNEL_STRAIGHT, KERNEL_LOOPS, KERNEL_POLLS };

struct kernel {
    struct module *module;
    const void *stub;
    struct host_kernel host;

    // Set by the first kernel_get.
    _Atomic bool loaded;
    struct cache_source *source;
    const uint64_t *variable_addresses;
    uint64_t constant_bytes;
    uint32_t instruction_count, matrix_count;
    bool might_poll;                 // going by its instructions alone, before it is compiled
    struct kernel_settings settings; // read and written through the functions below
    bool asked_ptxas;

    // What earlier launches taught.
    _Atomic enum kernel_nature nature;
    const char *_Atomic last_words; // see last_kernel_line; never freed, for a signal may need it
    _Atomic uint64_t quick_launch;  // the fingerprint of the last launch, if it was quick
    _Atomic uint64_t last_refusal;  // a hash of the shape, so that a loop's mistake is told once
    _Atomic uint64_t refusals;
};

// Takes a kernel's host stub, or its cudaKernel_t.
cudaError_t kernel_get(const void *function, struct kernel **kernel);
struct kernel_settings kernel_settings(struct kernel *kernel);
void kernel_change(struct kernel *kernel, enum cudaFuncAttribute attribute, int value);
// Replaces an estimate of the registers with ptxas's count. False if that changes nothing.
bool kernel_count_registers(struct kernel *kernel);

// The memory of a __device__, __constant__ or __managed__ variable.
cudaError_t symbol_get(const void *symbol, struct allocation **allocation);

// A module that the program loads itself, from a fat binary or else from PTX. Neither is kept.
cudaError_t module_open(const void *fatbin, const char *ptx, struct module **result);
// No queued work may use it.
void module_close(struct module *module);
struct kernel **module_kernels(const struct module *module, size_t *count);
// Null if it has none of that name.
const struct allocation *module_variable(struct module *module, const char *name);

// Gives variables their initial values again, and kernels their default settings.
void modules_reset(void);
