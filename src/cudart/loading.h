// The steps by which modules.c loads a module and its kernels. It holds its lock around each, and
// gives them its arena.
#pragma once

#include "cudart/modules.h"

struct module {
    const void *wrapper; // a fat binary, or null if the module came as bare PTX
    bool unregistered, released;
    LIST_OF(struct kernel *) kernels;
    LIST_OF(struct variable *) managed;

    // Set by loading.
    cudaError_t failure;
    LIST_OF(struct ptx_text) texts;
    LIST_OF(struct cubin) cubins;
    struct ptx_program *program;
    struct cache_source *source;
    uint64_t *addresses; // by variable; set last
    uint64_t constant_bytes;
};

// load_module.c
bool module_read_program(struct arena *arena, struct module *module, struct error *error);
cudaError_t module_place_variables(struct arena *arena, struct module *module);
void module_initialize_variables(const struct module *module);
void module_release_variables(struct module *module);

// load_kernel.c: the kernel's module must be loaded.
bool kernel_describe(struct arena *arena, struct kernel *kernel, struct error *error);
bool kernel_find_resources(const struct kernel *kernel, bool may_run_ptxas,
                           struct kernel_resources *resources, struct error *error);
