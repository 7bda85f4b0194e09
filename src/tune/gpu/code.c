// Follows the code that the program loads, and finds the PTX of the kernels that it launches.
#include "code/code.h"
#include "binary/fatbin.h"
#include "support/file.h"
#include "tune/gpu/injection.h"

#include <dlfcn.h>
#include <elf.h>
#include <string.h>

static void read_code(struct injection *injection, struct loaded_code *loaded) {
    struct code code = {0};
    struct heddle_device device;
    struct error ignored;
    loaded->read = true;
    if (!card_find_device(&injection->api, &device) ||
        code_read(&injection->arena, loaded->code, CODE_SIZE_UNKNOWN,
                  heddle_device_architecture(&device), &code, &ignored) != CODE_READ)
        return;
    code_restore_lines(&injection->arena, &code);
    loaded->program = ptx_program_read(code.texts.items, code.texts.count, &ignored);
}

// What lies in a loaded object stays; the program may free anything else at once.
static void add_code(struct injection *injection, struct loaded_code loaded) {
    Dl_info object;
    if (!dladdr(loaded.code, &object)) read_code(injection, &loaded);
    LIST_PUSH(NULL, &injection->loaded, loaded);
}

void code_follow(struct injection *injection, const struct driver_call *call) {
    bool is_library = strcmp(call->name, "cuLibraryLoadData") == 0;
    if (is_library || strncmp(call->name, "cuModuleLoadData", strlen("cuModuleLoadData")) == 0 ||
        strcmp(call->name, "cuModuleLoadFatBinary") == 0) {
        const cuModuleLoadData_params *given = call->parameters; // all begin alike
        add_code(injection, (struct loaded_code){*given->module, is_library, .code = given->image});
    } else if (strcmp(call->name, "cuModuleLoad") == 0) {
        const cuModuleLoad_params *given = call->parameters;
        struct text file = {0};
        struct error ignored;
        if (file_read(given->fname, SIZE_MAX, &file, &ignored))
            add_code(injection, (struct loaded_code){*given->module, .code = file.bytes});
        text_release(&file);
    } else if (strcmp(call->name, "cuLibraryUnload") == 0 ||
               strcmp(call->name, "cuModuleUnload") == 0) {
        const cuModuleUnload_params *unloaded = call->parameters;
        FOR_EACH_ITEM (loaded, &injection->loaded)
            if (loaded->handle == unloaded->hmod) loaded->handle = NULL;
        injection->kernels = (struct map){0}; // the driver may reuse their handles
    }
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

static void analyse(struct injection *injection, struct gpu_kernel *kernel) {
    struct error error;
    kernel->problem = "has no PTX in the program to tell which shapes mean the same";
    FOR_EACH_ITEM (loaded, &injection->loaded) {
        if (!holds(injection, loaded, kernel)) continue;
        if (!loaded->read) read_code(injection, loaded);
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
    analyse(injection, kernel);
    return kernel;
}
