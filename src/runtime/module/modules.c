// Registers, loads and finds modules. An unregistered one still serves static destructors and
// queued work. Its variables go when the program opens more code; its own code stays, since graphs
// and reports may point to it.
#include "runtime/module/modules.h"

#include "runtime/handles.h"
#include "runtime/module/loading.h"
#include "support/lock.h"
#include "support/map.h"
#include "support/python.h"

#include <string.h>

struct module_variable {
    struct module *module;
    const char *name;
    void **managed_pointer; // through which the host's code reaches a __managed__ variable
};

struct module_registry {
    pthread_mutex_t lock;
    struct arena arena;
    LIST_OF(struct module *) modules;
    LIST_OF(struct module *) closed; // unregistered, with variables still to free
    struct map kernels, variables;   // by host address
};

struct module_registry *module_registry_create(void) {
    struct module_registry *registry = allocate_zeroed(1, sizeof *registry);
    pthread_mutex_init(&registry->lock, NULL);
    return registry;
}

static struct module *add_module(struct module_registry *registry, const void *wrapper) {
    struct module *module = ARENA_NEW(&registry->arena, struct module, 1);
    module->registry = registry;
    module->wrapper = wrapper;
    LIST_PUSH(&registry->arena, &registry->modules, module);
    return module;
}

struct module *module_register(struct call *call, const void *wrapper) {
    struct module_registry *registry = call->runtime->modules;
    HOLD_LOCK(&registry->lock);
    // Only here is it plain that dlclose unregistered a module, and not the end of the process.
    while (registry->closed.count && streams_drain(call->runtime->streams, 0))
        module_release_variables(call, registry->closed.items[--registry->closed.count]);
    return add_module(registry, wrapper);
}

void module_unregister(struct module *module) {
    struct module_registry *registry = module->registry;
    HOLD_LOCK(&registry->lock);
    module->unregistered = true;
    if (module->instances.count) LIST_PUSH(&registry->arena, &registry->closed, module);
}

static struct module_kernel *add_kernel(struct module *module, const char *name) {
    struct arena *arena = &module->registry->arena;
    struct module_kernel *kernel = ARENA_NEW(arena, struct module_kernel, 1);
    kernel->module = module;
    kernel->stub = kernel;
    kernel->host.name = arena_string(arena, name, strlen(name));
    LIST_PUSH(arena, &module->kernels, kernel);
    *map_slot(arena, &module->registry->kernels, &kernel, sizeof kernel) = kernel;
    return kernel;
}

// Several modules may register one template's stub. The first keeps it, until it is unloaded.
void module_register_kernel(struct module *module, const void *stub, const char *name) {
    struct module_registry *registry = module->registry;
    HOLD_LOCK(&registry->lock);
    struct module_kernel *kernel = map_get(&registry->kernels, &stub, sizeof stub);
    if (kernel && !kernel->module->unregistered) return;
    kernel = add_kernel(module, name);
    kernel->stub = stub;
    *map_slot(&registry->arena, &registry->kernels, &stub, sizeof stub) = kernel;
}

void module_register_variable(struct module *module, const void *key, const char *name,
                              void **managed) {
    struct module_registry *registry = module->registry;
    struct arena *arena = &registry->arena;
    HOLD_LOCK(&registry->lock);
    struct module_variable *variable = ARENA_NEW(arena, struct module_variable, 1);
    *variable = (struct module_variable){module, arena_string(arena, name, strlen(name)), managed};
    if (managed) LIST_PUSH(arena, &module->managed, variable);
    void **slot = map_slot(arena, &registry->variables, &key, sizeof key);
    if (!*slot || ((struct module_variable *)*slot)->module->unregistered) *slot = variable;
}

static const struct module_instance *instance_in(const struct context *context,
                                                 const struct module *module) {
    FOR_EACH_ITEM (instance, &module->instances)
        if (instance->context == context) return instance;
    return NULL;
}

static uint64_t address_of(const struct context *context, const struct module *module,
                           const char *name) {
    int64_t index = ptx_find_variable(module->program, name);
    return index < 0 ? 0 : instance_in(context, module)->addresses[index];
}

static cuda_status load_module(struct call *call, struct module *module, const char *kernel) {
    if (instance_in(call->context, module)) return cudaSuccess;
    TRY(module->failure);
    struct arena *arena = &module->registry->arena;
    if (!module->program)
        TRY(module->failure = module_read_program(call, arena, module, module->wrapper,
                                                  CODE_SIZE_UNKNOWN, kernel));
    TRY(module->failure = module_place_variables(call, arena, module));
    FOR_EACH_ITEM (variable, &module->managed)
        *(*variable)->managed_pointer =
            (void *)address_of(call->context, module, (*variable)->name);
    return cudaSuccess;
}

cuda_status module_place_managed(struct call *call, struct module *module) {
    HOLD_LOCK(&module->registry->lock);
    context_start(call->context);
    return module->managed.count ? load_module(call, module, NULL) : cudaSuccess;
}

struct module_kernel *kernel_of_stub(const struct runtime *runtime, const void *stub) {
    HOLD_LOCK(&runtime->modules->lock);
    return map_get(&runtime->modules->kernels, &stub, sizeof stub);
}

cuda_status kernel_get(struct call *call, const void *function, struct module_kernel **result) {
    REQUIRE_ELSE(cudaErrorInvalidDeviceFunction, function, "the kernel is a null pointer");
    struct module_registry *registry = call->runtime->modules;
    HOLD_LOCK(&registry->lock);
    struct module_kernel *kernel = *result =
        map_get(&registry->kernels, &function, sizeof function);
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, kernel, "the function is not a kernel");
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, !kernel->module->released,
                 "the kernel's library has been unloaded");
    if (kernel->module->context) call->context = kernel->module->context;
    TRY(load_module(call, kernel->module, kernel->host.name));
    if (kernel->loaded) return cudaSuccess;
    struct error error = {0};
    if (!kernel_describe(call->context, &registry->arena, kernel, &error))
        return fail_as_heddle(call,
                              error.kind == ERROR_MALFORMED ? cudaErrorInvalidPtx
                                                            : cudaErrorNoKernelImageForDevice,
                              &error, kernel->host.name);
    kernel->loaded = true;
    return cudaSuccess;
}

const uint64_t *kernel_variables(const struct context *context,
                                 const struct module_kernel *kernel) {
    HOLD_LOCK(&kernel->module->registry->lock);
    return instance_in(context, kernel->module)->addresses;
}

// A carveout outranks the kernel's cache preference, and that the context's.
static int carveout_of(const struct context *context,
                       const struct kernel_preferences *preferences) {
    static const int carveouts[] = {[cudaFuncCachePreferNone] = cudaSharedmemCarveoutDefault,
                                    [cudaFuncCachePreferShared] = cudaSharedmemCarveoutMaxShared,
                                    [cudaFuncCachePreferL1] = cudaSharedmemCarveoutMaxL1,
                                    [cudaFuncCachePreferEqual] = 50};
    if (preferences->carveout != cudaSharedmemCarveoutDefault) return preferences->carveout;
    return carveouts[preferences->cache ? preferences->cache : context->preferences.cache];
}

struct kernel_settings kernel_settings(const struct context *context,
                                       const struct module_kernel *kernel) {
    HOLD_LOCK(&kernel->module->registry->lock);
    struct kernel_settings settings = {kernel->resources,
                                       kernel->preferences[context->device->ordinal]};
    struct heddle_kernel *needs = &settings.resources.kernel;
    int carveout = carveout_of(context, &settings.preferences);
    needs->has_dynamic_shared_limit = settings.preferences.has_dynamic_shared_limit;
    needs->dynamic_shared_limit = settings.preferences.dynamic_shared_limit;
    needs->has_carveout = carveout != cudaSharedmemCarveoutDefault;
    needs->carveout_percent = needs->has_carveout ? (uint32_t)carveout : 0;
    return settings;
}

void kernel_prefer(const struct context *context, struct module_kernel *kernel,
                   const struct kernel_preferences *preferences) {
    HOLD_LOCK(&kernel->module->registry->lock);
    kernel->preferences[context->device->ordinal] = *preferences;
}

bool kernel_count_registers(struct context *context, struct module_kernel *kernel) {
    HOLD_LOCK(&kernel->module->registry->lock);
    struct kernel_resources *known = &kernel->resources, counted;
    struct error error;
    bool changes = known->origin == RESOURCES_ESTIMATE && !kernel->asked_ptxas &&
                   kernel_find_resources(context, kernel, true, &counted, &error) &&
                   counted.origin != RESOURCES_ESTIMATE;
    kernel->asked_ptxas = true;
    if (changes) {
        known->kernel.registers = counted.kernel.registers;
        known->local_bytes = counted.local_bytes;
        known->origin = counted.origin;
        known->architecture = counted.architecture;
    }
    return changes;
}

// The host's code names a __managed__ variable by its device address.
cuda_status symbol_get(struct call *call, const void *symbol, struct allocation **allocation) {
    struct module_registry *registry = call->runtime->modules;
    HOLD_LOCK(&registry->lock);
    const struct module_variable *variable = map_get(&registry->variables, &symbol, sizeof symbol);
    if (variable) TRY(load_module(call, variable->module, NULL));
    uint64_t address =
        variable ? address_of(call->context, variable->module, variable->name) : (uint64_t)symbol;
    *allocation = memory_find(call->runtime->memory, address);
    if (*allocation && (*allocation)->name && (*allocation)->address == address &&
        (variable || (*allocation)->kind == MEMORY_MANAGED))
        return cudaSuccess;
    struct error error;
    error_set(&error, "%p is not a __device__, __constant__ or __managed__ variable", symbol);
    error_help(&error, "pass the variable itself: not its name in quotes, and not its address");
    return fail_with(call, (struct host_failure){.code = cudaErrorInvalidSymbol, .error = &error});
}

cuda_status module_open(struct call *call, const void *image, size_t size, struct context *context,
                        void **handle) {
    struct module_registry *registry = call->runtime->modules;
    python_note(); // see support/python.h
    HOLD_LOCK(&registry->lock);
    struct module *module = add_module(registry, NULL);
    module->context = context;
    cuda_status code = module_read_program(call, &registry->arena, module, image, size, NULL);
    python_forget();
    TRY(code);
    TRY(load_module(call, module, NULL));
    FOR_EACH_ITEM (function, &module->program->functions)
        if ((*function)->is_kernel && (*function)->defined) add_kernel(module, (*function)->name);
    *handle = module->handle = handle_create(NULL, HANDLE_LIBRARY, module);
    return cudaSuccess;
}

void module_close(struct call *call, struct module *module) {
    HOLD_LOCK(&module->registry->lock);
    handle_destroy(module->handle);
    module_release_variables(call, module);
}

void *module_handle(const struct module *module) {
    return module->handle;
}

struct module_kernel **module_kernels(const struct module *module, size_t *count) {
    *count = module->kernels.count;
    return module->kernels.items;
}

cuda_status module_variable(struct call *call, struct module *module, const char *name,
                            const struct allocation **allocation) {
    HOLD_LOCK(&module->registry->lock);
    if (module->context) call->context = module->context;
    TRY(load_module(call, module, NULL));
    uint64_t address = address_of(call->context, module, name);
    *allocation = address ? memory_find(call->runtime->memory, address) : NULL;
    return cudaSuccess;
}

void modules_reset(struct call *call) {
    struct module_registry *registry = call->runtime->modules;
    HOLD_LOCK(&registry->lock);
    FOR_EACH_ITEM (module, &registry->modules) {
        const struct module_instance *instance = instance_in(call->context, *module);
        if (!instance) continue;
        if ((*module)->context) module_release_variables(call, *module);
        module_initialize_variables(*module, instance);
        FOR_EACH_ITEM (kernel, &(*module)->kernels)
            if ((*kernel)->loaded)
                (*kernel)->preferences[call->context->device->ordinal] =
                    (struct kernel_preferences){.carveout = cudaSharedmemCarveoutDefault};
    }
}
