// The calls that load PTX or a fat binary while the program runs. Their options steer only the
// GPU's compiler and its logs.
#include "binary/fatbin.h"
#include "cudart/handles.h"
#include "cudart/modules.h"
#include "ptx/bounds.h"
#include "support/file.h"

#include <elf.h>
#include <string.h>

static bool starts_with_word(const char *code, uint32_t word) {
    return strncmp(code, (const char *)&word, sizeof word) == 0;
}

static cudaError_t load(cudaLibrary_t *result, const char *code) {
    if (strncmp(code, ELFMAG, SELFMAG) == 0)
        return fail_unsupported("machine code", "load PTX, or a fat binary that holds it");
    bool is_fatbin =
        starts_with_word(code, FATBIN_MAGIC) || starts_with_word(code, FATBIN_WRAPPER_MAGIC);
    struct module *module;
    TRY(module_open(is_fatbin ? code : NULL, is_fatbin ? NULL : code, &module));
    *result = handle_create(HANDLE_LIBRARY, module);
    return cudaSuccess;
}

cudaError_t api_cudaLibraryLoadData(cudaLibrary_t *result, const void *code,
                                    enum cudaJitOption *jit_options, void **jit_values,
                                    unsigned jit_count, enum cudaLibraryOption *options,
                                    void **values, unsigned count) {
    ENTER();
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(code);
    return load(result, code);
}

// Code in memory comes without a size, but a file must hold all that its header promises.
static cudaError_t load_contents(cudaLibrary_t *result, const char *path, struct text contents) {
    struct arena scratch = {0};
    struct fatbin fatbin;
    struct error error;
    bool whole = contents.length && !starts_with_word(contents.bytes, FATBIN_WRAPPER_MAGIC) &&
                 (!starts_with_word(contents.bytes, FATBIN_MAGIC) ||
                  fatbin_read(&scratch, contents.bytes, contents.length, &fatbin, &error));
    arena_release(&scratch);
    if (!whole) return fail(cudaErrorInvalidKernelImage, "%s is empty or damaged", path);
    return load(result, contents.bytes);
}

cudaError_t api_cudaLibraryLoadFromFile(cudaLibrary_t *result, const char *path,
                                        enum cudaJitOption *jit_options, void **jit_values,
                                        unsigned jit_count, enum cudaLibraryOption *options,
                                        void **values, unsigned count) {
    ENTER();
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(path);
    struct text contents = {0};
    struct error error = {0};
    cudaError_t code = file_read(path, PTX_MAX_TEXT_BYTES, &contents, &error)
                           ? load_contents(result, path, contents)
                           : fail(cudaErrorFileNotFound, "%s", error.message);
    text_release(&contents);
    return code;
}

cudaError_t api_cudaLibraryUnload(cudaLibrary_t library) {
    ENTER();
    struct module *module;
    TRY(handle_get(HANDLE_LIBRARY, library, &module));
    TRY(synchronize_device());
    handle_destroy(library);
    module_close(module);
    return cudaSuccess;
}

static cudaError_t get_kernels(cudaLibrary_t library, const void *result, struct kernel ***kernels,
                               size_t *count) {
    struct module *module;
    REQUIRE_POINTER(result);
    TRY(handle_get(HANDLE_LIBRARY, library, &module));
    *kernels = module_kernels(module, count);
    return cudaSuccess;
}

cudaError_t api_cudaLibraryGetKernel(cudaKernel_t *result, cudaLibrary_t library,
                                     const char *name) {
    ENTER();
    struct kernel **kernels;
    size_t count;
    REQUIRE_POINTER(name);
    TRY(get_kernels(library, result, &kernels, &count));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(kernels[i]->host.name, name) != 0) continue;
        *result = (cudaKernel_t)kernels[i];
        return cudaSuccess;
    }
    return fail(cudaErrorSymbolNotFound, "the library has no kernel named %s", name);
}

cudaError_t api_cudaLibraryGetKernelCount(unsigned *result, cudaLibrary_t library) {
    ENTER();
    struct kernel **kernels;
    size_t count;
    TRY(get_kernels(library, result, &kernels, &count));
    *result = (unsigned)count;
    return cudaSuccess;
}

cudaError_t api_cudaLibraryEnumerateKernels(cudaKernel_t *result, unsigned room,
                                            cudaLibrary_t library) {
    ENTER();
    struct kernel **kernels;
    size_t count;
    TRY(get_kernels(library, result, &kernels, &count));
    for (size_t i = 0; i < count && i < room; i++) result[i] = (cudaKernel_t)kernels[i];
    return cudaSuccess;
}

static cudaError_t get_variable(void **address, size_t *size, cudaLibrary_t library,
                                const char *name, bool only_managed) {
    struct module *module;
    REQUIRE(address || size, "the arguments for the address and the size are both null");
    REQUIRE_POINTER(name);
    TRY(handle_get(HANDLE_LIBRARY, library, &module));
    const struct allocation *variable = module_variable(module, name);
    if (!variable || (only_managed && variable->kind != MEMORY_MANAGED))
        return fail(cudaErrorSymbolNotFound, "the library has no %svariable named %s",
                    only_managed ? "managed " : "", name);
    if (address) *address = (void *)variable->address;
    if (size) *size = variable->size;
    return cudaSuccess;
}

cudaError_t api_cudaLibraryGetGlobal(void **address, size_t *size, cudaLibrary_t library,
                                     const char *name) {
    ENTER();
    return get_variable(address, size, library, name, false);
}

cudaError_t api_cudaLibraryGetManaged(void **address, size_t *size, cudaLibrary_t library,
                                      const char *name) {
    ENTER();
    return get_variable(address, size, library, name, true);
}
