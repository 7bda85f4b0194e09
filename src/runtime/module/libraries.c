// The calls that load PTX or a fat binary while the program runs. Their options steer only the
// GPU's compiler and its logs.
#include "binary/fatbin.h"
#include "ptx/bounds.h"
#include "runtime/handles.h"
#include "runtime/module/calls.h"
#include "runtime/module/modules.h"
#include "support/file.h"

#include <elf.h>
#include <string.h>

static bool starts_with_word(const char *code, uint32_t word) {
    return strncmp(code, (const char *)&word, sizeof word) == 0;
}

static cuda_status load(struct call *call, cudaLibrary_t *result, const char *code) {
    if (strncmp(code, ELFMAG, SELFMAG) == 0)
        return fail_unsupported(call, "machine code", "load PTX, or a fat binary that holds it");
    bool is_fatbin =
        starts_with_word(code, FATBIN_MAGIC) || starts_with_word(code, FATBIN_WRAPPER_MAGIC);
    struct module *module;
    TRY(module_open(call, is_fatbin ? code : NULL, is_fatbin ? NULL : code, &module));
    *result = handle_create(NULL, HANDLE_LIBRARY, module);
    return cudaSuccess;
}

cuda_status runtime_library_load_data(struct call *call, cudaLibrary_t *result, const void *code,
                                      enum cudaJitOption *jit_options, void **jit_values,
                                      unsigned jit_count, enum cudaLibraryOption *options,
                                      void **values, unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(code);
    return load(call, result, code);
}

// Code in memory comes without a size, but a file must hold all that its header promises.
static cuda_status load_contents(struct call *call, cudaLibrary_t *result, const char *path,
                                 struct text contents) {
    struct arena scratch = {0};
    struct fatbin fatbin;
    struct error error;
    bool whole = contents.length && !starts_with_word(contents.bytes, FATBIN_WRAPPER_MAGIC) &&
                 (!starts_with_word(contents.bytes, FATBIN_MAGIC) ||
                  fatbin_read(&scratch, contents.bytes, contents.length, &fatbin, &error));
    arena_release(&scratch);
    if (!whole) return fail(call, cudaErrorInvalidKernelImage, "%s is empty or damaged", path);
    return load(call, result, contents.bytes);
}

cuda_status runtime_library_load_from_file(struct call *call, cudaLibrary_t *result,
                                           const char *path, enum cudaJitOption *jit_options,
                                           void **jit_values, unsigned jit_count,
                                           enum cudaLibraryOption *options, void **values,
                                           unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(path);
    struct text contents = {0};
    struct error error = {0};
    cuda_status code = file_read(path, PTX_MAX_TEXT_BYTES, &contents, &error)
                           ? load_contents(call, result, path, contents)
                           : fail(call, cudaErrorFileNotFound, "%s", error.message);
    text_release(&contents);
    return code;
}

cuda_status runtime_library_unload(struct call *call, cudaLibrary_t library) {
    struct module *module;
    TRY(handle_get(call, HANDLE_LIBRARY, library, &module));
    TRY(synchronize_device(call));
    handle_destroy(library);
    module_close(call, module);
    return cudaSuccess;
}

static cuda_status get_kernels(struct call *call, cudaLibrary_t library, const void *result,
                               struct module_kernel ***kernels, size_t *count) {
    struct module *module;
    REQUIRE_POINTER(result);
    TRY(handle_get(call, HANDLE_LIBRARY, library, &module));
    *kernels = module_kernels(module, count);
    return cudaSuccess;
}

cuda_status runtime_library_get_kernel(struct call *call, cudaKernel_t *result,
                                       cudaLibrary_t library, const char *name) {
    struct module_kernel **kernels;
    size_t count;
    REQUIRE_POINTER(name);
    TRY(get_kernels(call, library, result, &kernels, &count));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(kernels[i]->host.name, name) != 0) continue;
        *result = (cudaKernel_t)kernels[i];
        return cudaSuccess;
    }
    return fail(call, cudaErrorSymbolNotFound, "the library has no kernel named %s", name);
}

cuda_status runtime_library_get_kernel_count(struct call *call, unsigned *result,
                                             cudaLibrary_t library) {
    struct module_kernel **kernels;
    size_t count;
    TRY(get_kernels(call, library, result, &kernels, &count));
    *result = (unsigned)count;
    return cudaSuccess;
}

cuda_status runtime_library_enumerate_kernels(struct call *call, cudaKernel_t *result,
                                              unsigned room, cudaLibrary_t library) {
    struct module_kernel **kernels;
    size_t count;
    TRY(get_kernels(call, library, result, &kernels, &count));
    for (size_t i = 0; i < count && i < room; i++) result[i] = (cudaKernel_t)kernels[i];
    return cudaSuccess;
}

cuda_status runtime_library_get_variable(struct call *call, void **address, size_t *size,
                                         cudaLibrary_t library, const char *name,
                                         bool only_managed) {
    struct module *module;
    REQUIRE(address || size, "the arguments for the address and the size are both null");
    REQUIRE_POINTER(name);
    TRY(handle_get(call, HANDLE_LIBRARY, library, &module));
    const struct allocation *variable;
    TRY(module_variable(call, module, name, &variable));
    if (!variable || (only_managed && variable->kind != MEMORY_MANAGED))
        return fail(call, cudaErrorSymbolNotFound, "the library has no %svariable named %s",
                    only_managed ? "managed " : "", name);
    if (address) *address = (void *)variable->address;
    if (size) *size = variable->size;
    return cudaSuccess;
}
