// Follows the code that the program loads, and finds the PTX of the kernels that it launches.
#include "binary/fatbin.h"
#include "tune/gpu/injection.h"

#include <dlfcn.h>
#include <elf.h>
#include <string.h>

static uint32_t magic_of(const void *code) {
    uint32_t magic = 0;
    memcpy(&magic, code, strnlen(code, sizeof magic));
    return magic;
}

// What lies in a loaded object stays; the program may free anything else at once.
static const void *keep_code(struct injection *injection, const void *code) {
    Dl_info object;
    struct fatbin fatbin;
    struct error ignored;
    if (strncmp(code, ELFMAG, SELFMAG) == 0) return NULL;
    if (dladdr(code, &object) || magic_of(code) == FATBIN_WRAPPER_MAGIC) return code;
    if (magic_of(code) != FATBIN_MAGIC) return arena_string(&injection->arena, code, strlen(code));
    if (!fatbin_read(&injection->arena, code, SIZE_MAX / 2, &fatbin, &ignored)) return NULL;
    return arena_copy(&injection->arena, code, fatbin.size, 1);
}

void code_follow(struct injection *injection, const struct driver_call *call) {
    bool is_library = strcmp(call->name, "cuLibraryLoadData") == 0;
    if (is_library || strncmp(call->name, "cuModuleLoadData", strlen("cuModuleLoadData")) == 0 ||
        strcmp(call->name, "cuModuleLoadFatBinary") == 0) {
        const cuModuleLoadData_params *given = call->parameters; // all begin alike
        LIST_PUSH(NULL, &injection->loaded,
                  (struct loaded_code){*given->module, is_library,
                                       .code = keep_code(injection, given->image)});
    } else if (strcmp(call->name, "cuLibraryUnload") == 0 ||
               strcmp(call->name, "cuModuleUnload") == 0) {
        const cuModuleUnload_params *unloaded = call->parameters;
        FOR_EACH_ITEM (loaded, &injection->loaded)
            if (loaded->handle == unloaded->hmod) loaded->handle = NULL;
        injection->kernels = (struct map){0}; // the driver may reuse their handles
    }
}

static bool read_units(struct arena *arena, const void *code, struct fatbin_set *set) {
    struct error ignored;
    struct fatbin unit;
    if (magic_of(code) == FATBIN_WRAPPER_MAGIC)
        return fatbin_read_wrapper(arena, code, set, &ignored);
    if (!fatbin_read(arena, code, SIZE_MAX / 2, &unit, &ignored)) return false;
    LIST_PUSH(arena, &set->units, unit);
    return true;
}

static void read_code(struct injection *injection, struct loaded_code *loaded,
                      unsigned architecture) {
    LIST_OF(struct ptx_text) texts = {0};
    struct fatbin_set set = {0};
    struct error ignored;
    loaded->read = true;
    if (!loaded->code) return;
    uint32_t magic = magic_of(loaded->code);
    if (magic != FATBIN_WRAPPER_MAGIC && magic != FATBIN_MAGIC)
        LIST_PUSH(&injection->arena, &texts, (struct ptx_text){loaded->code, strlen(loaded->code)});
    else if (!read_units(&injection->arena, loaded->code, &set))
        return;
    FOR_EACH_ITEM (unit, &set.units) {
        const struct fatbin_entry *entry = fatbin_choose_ptx(unit, architecture);
        struct ptx_text text = {0};
        if (entry) text.bytes = fatbin_extract(entry, &text.length, &ignored);
        if (text.bytes) LIST_PUSH(&injection->arena, &texts, text);
    }
    if (texts.count > 0) loaded->program = ptx_program_read(texts.items, texts.count, &ignored);
}

// Two files may each have a static kernel of one name, so ask the driver which is meant.
static bool holds(const struct injection *injection, const struct loaded_code *loaded,
                  const struct gpu_kernel *kernel) {
    CUkernel found;
    CUfunction function;
    if (!loaded->handle) return false;
    if (!loaded->is_library) return loaded->handle == kernel->module;
    return injection->api.cuLibraryGetKernel(&found, loaded->handle, kernel->name) ==
               CUDA_SUCCESS &&
           injection->api.cuKernelGetFunction(&function, found) == CUDA_SUCCESS &&
           function == kernel->function;
}

static void analyse(struct injection *injection, struct gpu_kernel *kernel, unsigned architecture) {
    struct error error;
    kernel->problem = "has no PTX in the program to tell which shapes mean the same";
    FOR_EACH_ITEM (loaded, &injection->loaded) {
        if (!holds(injection, loaded, kernel)) continue;
        if (!loaded->read) read_code(injection, loaded, architecture);
        struct ptx_function *function =
            loaded->program ? ptx_find_kernel(loaded->program, kernel->name) : NULL;
        if (!function) return;
        kernel->program = loaded->program;
        kernel->ptx = function;
        kernel->problem =
            shape_facts_of(&injection->arena, loaded->program, function, &kernel->facts, &error)
                ? NULL
                : arena_format(&injection->arena, "cannot be analysed: %s", error.message);
        return;
    }
}

static uint32_t attribute(const struct injection *injection, CUfunction function,
                          CUfunction_attribute which) {
    int value = 0;
    injection->api.cuFuncGetAttribute(&value, which, function);
    return (uint32_t)value;
}

const struct gpu_kernel *code_find_kernel(struct injection *injection, CUfunction handle,
                                          const char *name) {
    uint64_t key[] = {(uintptr_t)handle, api_context(&injection->api)};
    void **slot = map_slot(&injection->arena, &injection->kernels, key, sizeof key);
    if (*slot) return *slot;
    struct gpu_kernel *kernel = ARENA_NEW(&injection->arena, struct gpu_kernel, 1);
    const struct heddle_device *device = &kernel->device;
    if (!card_find_device(&injection->api, &kernel->device)) return NULL;
    *slot = kernel;
    kernel->name = arena_string(&injection->arena, name, strlen(name));
    // A launch takes either a function or a library's kernel.
    if (injection->api.cuKernelGetFunction(&kernel->function, (CUkernel)handle) != CUDA_SUCCESS)
        kernel->function = handle;
    injection->api.cuFuncGetModule(&kernel->module, kernel->function);
    kernel->needs = (struct heddle_kernel){
        .registers = attribute(injection, kernel->function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared =
            attribute(injection, kernel->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .max_threads =
            attribute(injection, kernel->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        // The driver alone knows what the program has allowed since.
        .has_dynamic_shared_limit = true,
        .dynamic_shared_limit = device->limits.shared_per_block_opt_in,
    };
    analyse(injection, kernel, heddle_device_architecture(device));
    return kernel;
}
