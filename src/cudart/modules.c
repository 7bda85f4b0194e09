// Registers, loads and finds modules. An unregistered one still serves static destructors and
// queued work. Its variables go when the program opens more code; its own code stays, since graphs
// and reports may point to it.
#include "cudart/modules.h"

#include "analysis/effects.h"
#include "cudart/memory.h"
#include "cudart/registers.h"
#include "ptx/fatbin.h"
#include "ptx/reach.h"
#include "support/map.h"

#include <stdlib.h>
#include <string.h>

struct variable {
    struct module *module;
    const char *name;
    void **managed_pointer; // through which the host's code reaches a __managed__ variable
};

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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static LIST_OF(struct module *) modules;
static struct map kernels, variables; // by host address

static void release_variables(struct module *module) {
    struct host_call call;
    describe_call(&call);
    for (size_t i = 0; i < module->program->module_variable_count; i++) {
        if (!module->addresses[i]) continue;
        allocation_destroy(memory_find(runtime.memory, module->addresses[i]), &call);
        module->addresses[i] = 0;
    }
    module->released = true;
}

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
            release_variables(*module);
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

// Only kernels count: -rdc=true also links the device runtime, whose PTX is for the newest GPU.
static void note_newer_ptx(unsigned architecture) {
    static bool noted;
    if (noted || architecture <= heddle_device_architecture(&runtime.device)) return;
    noted = true;
    struct error note;
    error_set(&note,
              "the program's oldest PTX is for sm_%u, which %s (sm_%u) would refuse; Heddle "
              "runs it anyway",
              architecture, runtime.device.name, heddle_device_architecture(&runtime.device));
    diagnostic_send(runtime.sink,
                    &(struct diagnostic){.severity = SEVERITY_NOTE, .message = note.message});
}

static bool unpack_unit(struct module *module, const struct fatbin *unit, struct error *error) {
    unsigned architecture = heddle_device_architecture(&runtime.device);
    const struct fatbin_entry *ptx = fatbin_choose_ptx(unit, architecture);
    const struct fatbin_entry *cubin = fatbin_choose_cubin(unit, architecture);
    size_t length;
    if (ptx) {
        const char *bytes = fatbin_extract(ptx, &length, error);
        if (!bytes) return false;
        LIST_PUSH(&arena, &module->texts, (struct ptx_text){bytes, length});
    }
    // With -rdc=true the linked code comes first, and it alone has the final figures.
    if (cubin && !module->cubins.count) {
        const char *bytes = fatbin_extract(cubin, &length, error);
        if (!bytes) return false;
        LIST_PUSH(&arena, &module->cubins, (struct cubin){bytes, length});
    }
    return true;
}

static bool read_program(struct module *module, struct error *error) {
    struct fatbin_set set = {0};
    if (module->wrapper && !fatbin_read_wrapper(&arena, module->wrapper, &set, error)) return false;
    FOR_EACH_ITEM (unit, &set.units)
        if (!unpack_unit(module, unit, error)) return false;
    if (!module->texts.count) {
        unsigned architecture = heddle_device_architecture(&runtime.device);
        error_set(error, "the program holds machine code but no PTX, which is what Heddle runs");
        return error_help(
            error,
            "build with -arch=sm_%u or add -gencode arch=compute_%u,"
            "code=compute_%u; in CMake, set CMAKE_CUDA_ARCHITECTURES to %u, not %u-real",
            architecture, architecture, architecture, architecture, architecture);
    }
    module->program = ptx_program_read(module->texts.items, module->texts.count, error);
    if (!module->program) return false;
    module->source = cache_source_create(runtime.cache, module->texts.items, module->texts.count);
    return true;
}

static void initialize_variables(const struct module *module) {
    for (size_t i = 0; i < module->program->module_variable_count; i++) {
        if (!module->addresses[i]) continue;
        const struct ptx_variable *variable = module->program->variables.items[i];
        uint8_t *bytes = memory_translate(runtime.memory, module->addresses[i], variable->size);
        if (variable->initial_size) memcpy(bytes, variable->initial, variable->initial_size);
        memset(bytes + variable->initial_size, 0, variable->size - variable->initial_size);
        FOR_EACH_ITEM (relocation, &variable->relocations) {
            const struct ptx_operand *target = &relocation->target;
            uint64_t address = target->kind == PTX_FUNCTION ? ptx_function_address(target->index)
                                                            : module->addresses[target->index];
            address += (uint64_t)target->value;
            memcpy(bytes + relocation->offset, &address, sizeof address);
        }
    }
}

static struct allocation request_for(const struct ptx_variable *variable) {
    enum memory_kind kind = variable->space == PTX_CONST ? MEMORY_CONSTANT : MEMORY_VARIABLE;
    return (struct allocation){.size = variable->size,
                               .kind = variable->managed ? MEMORY_MANAGED : kind,
                               .alignment = variable->alignment,
                               .name = variable->name};
}

static cudaError_t place_variables(struct module *module) {
    size_t count = module->program->module_variable_count;
    uint64_t *addresses = ARENA_NEW(&arena, uint64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct ptx_variable *variable = module->program->variables.items[i];
        if (variable->external || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST))
            continue;
        struct allocation request = request_for(variable), *allocation;
        TRY(allocation_create(&request, &allocation));
        addresses[i] = allocation->address;
        if (variable->space == PTX_CONST) module->constant_bytes += variable->size;
    }
    module->addresses = addresses;
    initialize_variables(module);
    return cudaSuccess;
}

static uint64_t address_of(const struct variable *variable) {
    int64_t index = ptx_find_variable(variable->module->program, variable->name);
    return index < 0 ? 0 : variable->module->addresses[index];
}

static cudaError_t load_module(struct module *module, const char *kernel) {
    if (module->addresses) return cudaSuccess;
    if (module->failure) return calling_thread.last_error = module->failure;
    struct error error = {0};
    if (!read_program(module, &error))
        return module->failure = fail_as_heddle(cudaErrorNoKernelImageForDevice, &error, kernel);
    TRY(module->failure = place_variables(module));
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

static bool find_resources(const struct kernel *kernel, bool may_run_ptxas,
                           struct kernel_resources *resources, struct error *error) {
    const struct module *module = kernel->module;
    struct resources_query query = {&runtime.device,      kernel->host.name, module->cubins.items,
                                    module->cubins.count, module->program,   may_run_ptxas};
    return registers_find(&query, resources, error);
}

static bool reads_clock(const struct ptx_instruction *instruction) {
    if (!instruction->source_count || instruction->sources[0].kind != PTX_SPECIAL) return false;
    const char *name = ptx_special_name(instruction->sources[0].index);
    return strstr(name, "clock") || strstr(name, "timer");
}

// An instruction with many operands, such as wmma, takes as long to compile as several.
static uint32_t compile_weight(const struct ptx_instruction *instruction) {
    uint32_t operands = instruction->source_count + instruction->result_count;
    return operands > 8 ? 1 + operands / 4 : 1;
}

// A kernel that cannot be read is left to its launch to explain.
static void survey_code(struct kernel *kernel, struct ptx_function *function) {
    struct ptx_program *program = kernel->module->program;
    struct error error;
    const struct ptx_reach *reach = ptx_reach_of(program, function, &error);
    if (!reach) return;
    FOR_EACH_ITEM (index, &reach->functions) {
        const struct ptx_body *body = program->functions.items[*index]->body;
        FOR_EACH_ITEM (instruction, &body->instructions) {
            enum ptx_opcode opcode = instruction->form.opcode;
            kernel->instruction_count += compile_weight(instruction);
            if (opcode == PTX_OP_WMMA || opcode == PTX_OP_MMA)
                kernel->matrix_count += compile_weight(instruction);
            kernel->might_poll |= instruction_polls(instruction) || reads_clock(instruction);
        }
    }
}

static bool describe_kernel(struct kernel *kernel, struct error *error) {
    const struct module *module = kernel->module;
    struct ptx_function *function = ptx_find_kernel(module->program, kernel->host.name);
    if (!function) {
        error_set(error, "the program's PTX does not hold this kernel");
        return error_help(error, "build every file that has kernels with PTX, as -arch=sm_%u does",
                          heddle_device_architecture(&runtime.device));
    }
    kernel->asked_ptxas = runtime.observer.wants_registers;
    if (!find_resources(kernel, kernel->asked_ptxas, &kernel->settings.resources, error))
        return false;
    kernel->settings.carveout = cudaSharedmemCarveoutDefault;
    const struct ptx_variable **parameters =
        ARENA_NEW(&arena, const struct ptx_variable *, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++)
        parameters[i] = module->program->variables.items[function->parameters.items[i]];
    kernel->host = (struct host_kernel){kernel->host.name, function, parameters,
                                        module->texts.items, module->texts.count};
    survey_code(kernel, function);
    kernel->source = module->source;
    kernel->variable_addresses = module->addresses;
    kernel->constant_bytes = module->constant_bytes;
    note_newer_ptx(function->target);
    return true;
}

static cudaError_t load_kernel(struct kernel *kernel) {
    if (!kernel) return fail(cudaErrorInvalidResourceHandle, "the function is not a kernel");
    if (kernel->module->released)
        return fail(cudaErrorInvalidResourceHandle, "the kernel's library has been unloaded");
    if (kernel->loaded) return cudaSuccess;
    TRY(load_module(kernel->module, kernel->host.name));
    struct error error = {0};
    if (!describe_kernel(kernel, &error))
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
                   find_resources(kernel, true, &counted, &error) &&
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
    release_variables(module);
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
        if ((*module)->addresses) initialize_variables(*module);
        FOR_EACH_ITEM (kernel, &(*module)->kernels) {
            struct kernel_settings *settings = &(*kernel)->settings;
            settings->resources.kernel.has_dynamic_shared_limit = false;
            settings->resources.kernel.has_carveout = false;
            settings->carveout = cudaSharedmemCarveoutDefault;
        }
    }
    pthread_mutex_unlock(&lock);
}
