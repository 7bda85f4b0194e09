// The program's kernels and variables, by the host addresses under which it registered them.
//
// Registration only takes notes. A module's PTX is unpacked and scanned, and its variables are
// placed, when one of its kernels or variables is first used.
#pragma once

#include "runtime/call.h"

struct module;

// What the program can change about a kernel, on one device.
struct kernel_preferences {
    bool has_dynamic_shared_limit, allows_large_clusters;
    uint64_t dynamic_shared_limit;
    int carveout; // a percentage, or cudaSharedmemCarveoutDefault
    enum cudaFuncCache cache;
    int cluster[3], cluster_policy;
};

struct kernel_settings {
    struct kernel_resources resources; // with the preferences applied
    struct kernel_preferences preferences;
};

enum kernel_nature { KERNEL_UNKNOWN, KERNEL_STRAIGHT, KERNEL_LOOPS, KERNEL_POLLS };

struct module_kernel {
    struct module *module;
    const void *stub;
    struct host_kernel host;

    // Set by the first kernel_get.
    _Atomic bool loaded;
    struct cache_source *source;
    uint64_t constant_bytes;
    uint32_t instruction_count;
    bool uses_device_runtime;
    bool might_poll; // going by its instructions alone, before it is compiled
    // Read and written through the functions below.
    struct kernel_resources resources;
    struct kernel_preferences *preferences; // by device
    bool asked_ptxas;

    // What earlier launches taught.
    _Atomic enum kernel_nature nature;
    const char *_Atomic last_kernel; // see last_kernel_line; never freed, for a signal may need it
    _Atomic uint64_t quick_launch;   // the fingerprint of the last launch, if it was quick
    _Atomic uint64_t last_refusal;   // a hash of the shape, so that a loop's mistake is told once
    _Atomic uint64_t refusals;
};

struct module_registry *module_registry_create(void);

// What nvcc's start-up code says of a fat binary.
struct module *module_register(struct call *call, const void *wrapper);
void module_unregister(struct module *module);
void module_register_kernel(struct module *module, const void *stub, const char *name);
void module_register_variable(struct module *module, const void *key, const char *name,
                              void **managed);
// The host's code needs this before it first touches a __managed__ variable.
cuda_status module_place_managed(struct call *call, struct module *module);
// Loads nothing, so it works whatever state the device is in. Null for an unknown stub.
struct module_kernel *kernel_of_stub(const struct runtime *runtime, const void *stub);

// Takes a kernel's host stub, or its handle, and loads it in the current context. The call
// moves to the context of a module that has one.
cuda_status kernel_get(struct call *call, const void *function, struct module_kernel **result);
// By module variable, its address in a context where the kernel is loaded.
const uint64_t *kernel_variables(const struct context *context, const struct module_kernel *kernel);
struct kernel_settings kernel_settings(const struct context *context,
                                       const struct module_kernel *kernel);
void kernel_prefer(const struct context *context, struct module_kernel *kernel,
                   const struct kernel_preferences *preferences);
// Replaces an estimate of the registers with ptxas's count. False if that changes nothing.
bool kernel_count_registers(struct context *context, struct module_kernel *kernel);

// The memory of a __device__, __constant__ or __managed__ variable.
cuda_status symbol_get(struct call *call, const void *symbol, struct allocation **allocation);

// A module that the program loads itself; see code_read. With a context, it works there alone.
cuda_status module_open(struct call *call, const void *image, size_t size, struct context *context,
                        void **handle);
void *module_handle(const struct module *module);
// No queued work may use it.
void module_close(struct call *call, struct module *module);
struct module_kernel **module_kernels(const struct module *module, size_t *count);
// Gives null if it has none of that name.
cuda_status module_variable(struct call *call, struct module *module, const char *name,
                            const struct allocation **allocation);

// In the current context, gives variables their initial values again, and kernels their default
// preferences.
void modules_reset(struct call *call);
