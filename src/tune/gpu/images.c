// Follows the code that the program loads, and finds the PTX of the kernels that it launches.
#include "ptx/fatbin.h"
#include "tune/gpu/guest.h"

#include <dlfcn.h>
#include <elf.h>
#include <string.h>

static uint32_t magic_of(const void *code) {
    uint32_t magic = 0;
    memcpy(&magic, code, strnlen(code, sizeof magic));
    return magic;
}

// What lies in a loaded object stays; the program may free anything else at once.
static const void *keep_code(struct guest *guest, const void *code) {
    Dl_info object;
    struct fatbin fatbin;
    struct error ignored;
    if (strncmp(code, ELFMAG, SELFMAG) == 0) return NULL;
    if (dladdr(code, &object) || magic_of(code) == FATBIN_WRAPPER_MAGIC) return code;
    if (magic_of(code) != FATBIN_MAGIC) return arena_string(&guest->arena, code, strlen(code));
    if (!fatbin_read(&guest->arena, code, SIZE_MAX / 2, &fatbin, &ignored)) return NULL;
    return arena_copy(&guest->arena, code, fatbin.size, 1);
}

void images_follow(struct guest *guest, const struct driver_call *call) {
    bool is_library = strcmp(call->name, "cuLibraryLoadData") == 0;
    if (is_library || strncmp(call->name, "cuModuleLoadData", strlen("cuModuleLoadData")) == 0 ||
        strcmp(call->name, "cuModuleLoadFatBinary") == 0) {
        const cuModuleLoadData_params *loaded = call->parameters; // all begin alike
        LIST_PUSH(
            NULL, &guest->images,
            (struct image){*loaded->module, is_library, .code = keep_code(guest, loaded->image)});
    } else if (strcmp(call->name, "cuLibraryUnload") == 0 ||
               strcmp(call->name, "cuModuleUnload") == 0) {
        const cuModuleUnload_params *unloaded = call->parameters;
        FOR_EACH_ITEM (image, &guest->images)
            if (image->handle == unloaded->hmod) image->handle = NULL;
        guest->kernels = (struct map){0}; // the driver may reuse their handles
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

static void read_image(struct guest *guest, struct image *image, unsigned architecture) {
    LIST_OF(struct ptx_text) texts = {0};
    struct fatbin_set set = {0};
    struct error ignored;
    image->read = true;
    if (!image->code) return;
    uint32_t magic = magic_of(image->code);
    if (magic != FATBIN_WRAPPER_MAGIC && magic != FATBIN_MAGIC)
        LIST_PUSH(&guest->arena, &texts, (struct ptx_text){image->code, strlen(image->code)});
    else if (!read_units(&guest->arena, image->code, &set))
        return;
    FOR_EACH_ITEM (unit, &set.units) {
        const struct fatbin_entry *entry = fatbin_choose_ptx(unit, architecture);
        struct ptx_text text = {0};
        if (entry) text.bytes = fatbin_extract(entry, &text.length, &ignored);
        if (text.bytes) LIST_PUSH(&guest->arena, &texts, text);
    }
    if (texts.count > 0) image->program = ptx_program_read(texts.items, texts.count, &ignored);
}

// Two files may each have a static kernel of one name, so ask the driver which is meant.
static bool holds(const struct guest *guest, const struct image *image,
                  const struct gpu_kernel *kernel) {
    CUkernel found;
    CUfunction function;
    if (!image->handle) return false;
    if (!image->is_library) return image->handle == kernel->module;
    return guest->api.cuLibraryGetKernel(&found, image->handle, kernel->name) == CUDA_SUCCESS &&
           guest->api.cuKernelGetFunction(&function, found) == CUDA_SUCCESS &&
           function == kernel->function;
}

static void analyse(struct guest *guest, struct gpu_kernel *kernel, unsigned architecture) {
    struct error error;
    kernel->problem = "has no PTX in the program to tell which shapes mean the same";
    FOR_EACH_ITEM (image, &guest->images) {
        if (!holds(guest, image, kernel)) continue;
        if (!image->read) read_image(guest, image, architecture);
        struct ptx_function *function =
            image->program ? ptx_find_kernel(image->program, kernel->name) : NULL;
        if (!function) return;
        kernel->program = image->program;
        kernel->ptx = function;
        kernel->problem =
            shape_facts_of(&guest->arena, image->program, function, &kernel->facts, &error)
                ? NULL
                : arena_format(&guest->arena, "cannot be analysed: %s", error.message);
        return;
    }
}

static uint32_t attribute(const struct guest *guest, CUfunction function,
                          CUfunction_attribute which) {
    int value = 0;
    guest->api.cuFuncGetAttribute(&value, which, function);
    return (uint32_t)value;
}

const struct gpu_kernel *images_find_kernel(struct guest *guest, const struct heddle_device *device,
                                            CUfunction handle, const char *name) {
    uint64_t key[] = {(uintptr_t)handle, api_context(&guest->api)};
    void **slot = map_slot(&guest->arena, &guest->kernels, key, sizeof key);
    if (*slot) return *slot;
    struct gpu_kernel *kernel = *slot = ARENA_NEW(&guest->arena, struct gpu_kernel, 1);
    kernel->name = arena_string(&guest->arena, name, strlen(name));
    // A launch takes either a function or a library's kernel.
    if (guest->api.cuKernelGetFunction(&kernel->function, (CUkernel)handle) != CUDA_SUCCESS)
        kernel->function = handle;
    guest->api.cuFuncGetModule(&kernel->module, kernel->function);
    kernel->needs = (struct heddle_kernel){
        .registers = attribute(guest, kernel->function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared = attribute(guest, kernel->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .max_threads = attribute(guest, kernel->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        // The driver alone knows what the program has allowed since.
        .has_dynamic_shared_limit = true,
        .dynamic_shared_limit = device->limits.shared_per_block_opt_in,
    };
    analyse(guest, kernel, heddle_device_architecture(device));
    return kernel;
}
