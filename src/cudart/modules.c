// Registers, loads and finds modules. An unregistered one still serves static destructors and
// queued work. Its variables go when the program opens more code; its own code stays, since graphs
// and reports may point to it.
#include "cudart/modules.h"

#include "cudart/loading.h"
#include "support/map.h"

#include <string.h>

struct variable {
    struct module *module;
    const char *name;
    void **managed_pointer; // through which the host's code reaches a __managed__ variable
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static LIST_OF(struct module *) modules;
static struct map kernels, variables; // by host address

static struct module *add_module(const void *wrapper) {
    struct module *module = ARENA_NEW(&arena, struct module, 1);
    module->wrapper = wrapper;
    LIST_PUSH(&arena, &modules, module);
    return module;
}

// Only here is it plain that dlclose unregistered a module, and not the end of the process.
static void release_closed_modules(void) {
    FOR_EACH_ITEM (module, &modules)
        if ((*module)->unregistered && (*module)->addresses && !(*module)->released &&
            streams_drain(runtime.streams, 0))
            module_release_variables(*module);
}

void **api___cudaRegisterFatBinary(void *wrapper) {
    name_call("dlclose");
    pthread_mutex_lock(&lock);
    release_closed_modules();
    struct module *module = add_module(wrapper);
    pthread_mutex_unlock(&lock);
    return (void **)module;
}

void api___cudaRegisterFatBinaryEnd(void **handle) {
    (void)handle;
}

void api___cudaUnregisterFatBinary(void **handle) {
    pthread_mutex_lock(&lock);
    ((struct module *)handle)->unregistered = true;
    pthread_mutex_unlock(&lock);
}

static struct kernel *add_kernel(struct module *module, const char *name) {
    struct kernel *kernel = ARENA_NEW(&arena, struct kernel, 1);
    kernel->module = module;
    kernel->stub = kernel;
    kernel->host.name = arena_string(&arena, name, strlen(name));
    LIST_PUSH(&arena, &module->kernels, kernel);
    *map_slot(&arena, &kernels, &kernel, sizeof kernel) = kernel;
    return kernel;
}

// Several modules may register one template's stub. The first keeps it, until it is unloaded.
void api___cudaRegisterFunction(void **handle, const char *stub, char *device_stub,
                                const char *name, int thread_limit, uint3 *thread, uint3 *block,
                                dim3 *block_shape, dim3 *grid_shape, int *warp_size) {
    (void)device_stub, (void)thread_limit, (void)thread, (void)block, (void)block_shape;
    (void)grid_shape, (void)warp_size;
    pthread_mutex_lock(&lock);
    struct kernel *kernel = map_get(&kernels, &stub, sizeof stub);
    if (!kernel || kernel->module->unregistered) {
        kernel = add_kernel((struct module *)handle, name);
        kernel->stub = stub;
        *map_slot(&arena, &kernels, &stub, sizeof stub) = kernel;
    }
    pthread_mutex_unlock(&lock);
}

static void register_variable(void **handle, const void *key, const char *name, void **managed) {
    pthread_mutex_lock(&lock);
    struct variable *variable = ARENA_NEW(&arena, struct variable, 1);
    *variable = (struct variable){(struct module *)handle, arena_string(&arena, name, strlen(name)),
                                  managed};
    if (managed) LIST_PUSH(&arena, &variable->module->managed, variable);
    struct variable **slot = (struct variable **)map_slot(&arena, &variables, &key, sizeof key);
    if (!*slot || (*slot)->module->unregistered) *slot = variable;
    pthread_mutex_unlock(&lock);
}

void api___cudaRegisterVar(void **handle, char *shadow, char *device_address, const char *name,
                           int external, size_t size, int constant, int global) {
    (void)device_address, (void)external, (void)size, (void)constant, (void)global;
    register_variable(handle, shadow, name, NULL);
}

void api___cudaRegisterManagedVar(void **handle, void **pointer, char *device_address,
                                  const char *name, int external, size_t size, int constant,
                                  int global) {
    (void)device_address, (void)external, (void)size, (void)constant, (void)global;
    register_variable(handle, pointer, name, pointer);
}

static uint64_t address_of(const struct variable *variable) {
    int64_t index = ptx_find_variable(variable->module->program, variable->name);
    return index < 0 ? 0 : variable->module->addresses[index];
}

static cudaError_t load_module(struct module *module, const char *kernel) {
    if (module->addresses) return cudaSuccess;
    if (module->failure) return calling_thread.last_error = module->failure;
    struct error error = {0};
    if (!module_read_program(&arena, module, &error))
        return module->failure = fail_as_heddle(cudaErrorNoKernelImageForDevice, &error, kernel);
    TRY(module->failure = module_place_variables(&arena, module));
    FOR_EACH_ITEM (variable, &module->managed)
        *(*variable)->managed_pointer = (void *)address_of(*variable);
    return cudaSuccess;
}

// The host's code calls this before it first touches a __managed__ variable.
char api___cudaInitModule(void **handle) {
    struct module *module = (struct module *)handle;
    enter_call("__cudaInitModule");
    pthread_mutex_lock(&lock);
    bool loaded = !module->managed.count || load_module(module, NULL) == cudaSuccess;
    pthread_mutex_unlock(&lock);
    return (char)loaded;
}

static cudaError_t load_kernel(struct kernel *kernel) {
    if (!kernel) return fail(cudaErrorInvalidResourceHandle, "the function is not a kernel");
    if (kernel->module->released)
        return fail(cudaErrorInvalidResourceHandle, "the kernel's library has been unloaded");
    if (kernel->loaded) return cudaSuccess;
    TRY(load_module(kernel->module, kernel->host.name));
    struct error error = {0};
    if (!kernel_describe(&arena, kernel, &error))
        return fail_as_heddle(cudaErrorNoKernelImageForDevice, &error, kernel->host.name);
    kernel->loaded = true;
    return cudaSuccess;
}

cudaError_t kernel_get(const void *function, struct kernel **kernel) {
    if (!function) return fail(cudaErrorInvalidDeviceFunction, "the kernel is a null pointer");
    pthread_mutex_lock(&lock);
    *kernel = map_get(&kernels, &function, sizeof function);
    cudaError_t code = load_kernel(*kernel);
    pthread_mutex_unlock(&lock);
    return code;
}

// A stub asks once and keeps the answer, so this must succeed whatever state the device is in.
cudaError_t api___cudaGetKernel(cudaKernel_t *handle, const void *stub) {
    pthread_mutex_lock(&lock);
    *handle = map_get(&kernels, &stub, sizeof stub);
    pthread_mutex_unlock(&lock);
    return *handle ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

struct kernel_settings kernel_settings(struct kernel *kernel) {
    pthread_mutex_lock(&lock);
    struct kernel_settings settings = kernel->settings;
    pthread_mutex_unlock(&lock);
    return settings;
}

void kernel_change(struct kernel *kernel, enum cudaFuncAttribute attribute, int value) {
    pthread_mutex_lock(&lock);
    struct heddle_kernel *needs = &kernel->settings.resources.kernel;
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
        needs->has_dynamic_shared_limit = true;
        needs->dynamic_shared_limit = (uint64_t)value;
    } else {
        kernel->settings.carveout = value;
        needs->has_carveout = value != cudaSharedmemCarveoutDefault;
        needs->carveout_percent = needs->has_carveout ? (uint32_t)value : 0;
    }
    pthread_mutex_unlock(&lock);
}

bool kernel_count_registers(struct kernel *kernel) {
    pthread_mutex_lock(&lock);
    struct kernel_resources *known = &kernel->settings.resources, counted;
    struct error error;
    bool changes = known->origin == RESOURCES_ESTIMATE && !kernel->asked_ptxas &&
                   kernel_find_resources(kernel, true, &counted, &error) &&
                   counted.origin != RESOURCES_ESTIMATE;
    kernel->asked_ptxas = true;
    if (changes) {
        known->kernel.registers = counted.kernel.registers;
        known->local_bytes = counted.local_bytes;
        known->origin = counted.origin;
        known->architecture = counted.architecture;
    }
    pthread_mutex_unlock(&lock);
    return changes;
}

// The host's code names a __managed__ variable by its device address.
cudaError_t symbol_get(const void *symbol, struct allocation **allocation) {
    pthread_mutex_lock(&lock);
    const struct variable *variable = map_get(&variables, &symbol, sizeof symbol);
    cudaError_t code = variable ? load_module(variable->module, NULL) : cudaSuccess;
    uint64_t address = variable && !code ? address_of(variable) : (uint64_t)symbol;
    pthread_mutex_unlock(&lock);
    TRY(code);
    *allocation = memory_find(runtime.memory, address);
    if (*allocation && (*allocation)->name && (*allocation)->address == address &&
        (variable || (*allocation)->kind == MEMORY_MANAGED))
        return cudaSuccess;
    struct error error;
    error_set(&error, "%p is not a __device__, __constant__ or __managed__ variable", symbol);
    error_help(&error, "pass the variable itself: not its name in quotes, and not its address");
    return fail_with((struct host_failure){.code = cudaErrorInvalidSymbol, .error = &error});
}

static cudaError_t load_whole(struct module *module) {
    TRY(load_module(module, NULL));
    FOR_EACH_ITEM (function, &module->program->functions)
        if ((*function)->is_kernel && (*function)->defined) add_kernel(module, (*function)->name);
    return cudaSuccess;
}

cudaError_t module_open(const void *fatbin, const char *ptx, struct module **result) {
    pthread_mutex_lock(&lock);
    struct module *module = *result = add_module(fatbin);
    if (ptx)
        LIST_PUSH(&arena, &module->texts,
                  (struct ptx_text){arena_string(&arena, ptx, strlen(ptx)), strlen(ptx)});
    cudaError_t code = load_whole(module);
    pthread_mutex_unlock(&lock);
    return code;
}

void module_close(struct module *module) {
    pthread_mutex_lock(&lock);
    module_release_variables(module);
    pthread_mutex_unlock(&lock);
}

struct kernel **module_kernels(const struct module *module, size_t *count) {
    *count = module->kernels.count;
    return module->kernels.items;
}

const struct allocation *module_variable(struct module *module, const char *name) {
    pthread_mutex_lock(&lock);
    uint64_t address = address_of(&(struct variable){module, name, NULL});
    pthread_mutex_unlock(&lock);
    return address ? memory_find(runtime.memory, address) : NULL;
}

void modules_reset(void) {
    pthread_mutex_lock(&lock);
    FOR_EACH_ITEM (module, &modules) {
        if ((*module)->addresses) module_initialize_variables(*module);
        FOR_EACH_ITEM (kernel, &(*module)->kernels) {
            struct kernel_settings *settings = &(*kernel)->settings;
            settings->resources.kernel.has_dynamic_shared_limit = false;
            settings->resources.kernel.has_carveout = false;
            settings->carveout = cudaSharedmemCarveoutDefault;
        }
    }
    pthread_mutex_unlock(&lock);
}
