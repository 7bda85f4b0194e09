// The steps by which modules.c loads a module and its kernels. It holds its lock around each, and
// gives them its arena.
#pragma once

#include "code/code.h"
#include "runtime/module/modules.h"

// Each context has its own copy of a module's variables, but for the managed ones.
struct module_instance {
    struct context *context;
    uint64_t *addresses; // by variable
};

struct module {
    struct module_registry *registry;
    const void *wrapper;     // a registered fat binary, which is read at the first use
    void *handle;            // of one that the program loaded itself
    struct context *context; // the only one that a driver's module works in; otherwise null
    bool unregistered, released;
    LIST_OF(struct module_kernel *) kernels;
    LIST_OF(struct module_variable *) managed;

    // Set by loading.
    cuda_status failure;
    struct code code;
    struct ptx_program *program;
    struct cache_source *source;
    LIST_OF(struct module_instance) instances;
    uint64_t constant_bytes;
};

// load_module.c
cuda_status module_read_program(struct call *call, struct arena *arena, struct module *module,
                                const void *image, size_t size, const char *kernel);
cuda_status module_place_variables(struct call *call, struct arena *arena, struct module *module);
void module_initialize_variables(const struct module *module,
                                 const struct module_instance *instance);
void module_release_variables(struct call *call, struct module *module);

// load_kernel.c: the kernel's module must be loaded.
bool kernel_describe(struct context *context, struct arena *arena, struct module_kernel *kernel,
                     struct error *error);
bool kernel_find_resources(struct context *context, const struct module_kernel *kernel,
                           bool may_run_ptxas, struct kernel_resources *resources,
                           struct error *error);
