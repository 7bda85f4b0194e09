// The calls that load PTX or a fat binary while the program runs.
#include "code/code.h"
#include "ptx/bounds.h"
#include "runtime/handles.h"
#include "runtime/module/calls.h"
#include "runtime/module/modules.h"
#include "support/file.h"

#include <string.h>

cuda_status runtime_load_code(struct call *call, cudaLibrary_t *result, const void *code,
                              struct context *context) {
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(code);
    return module_open(call, code, CODE_SIZE_UNKNOWN, context, (void **)result);
}

cuda_status runtime_load_file(struct call *call, cudaLibrary_t *result, const char *path,
                              struct context *context) {
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(path);
    struct text contents = {0};
    struct error error = {0};
    cuda_status code =
        file_read(path, PTX_MAX_TEXT_BYTES, &contents, &error)
            ? module_open(call, text_string(&contents), contents.length, context, (void **)result)
            : fail(call, cudaErrorFileNotFound, "%s", error.message);
    text_release(&contents);
    return code;
}

cuda_status runtime_kernel_get_library(struct call *call, cudaLibrary_t *result,
                                       const void *function) {
    struct module_kernel *kernel;
    REQUIRE_POINTER(result);
    TRY(kernel_get(call, function, &kernel));
    *result = module_handle(kernel->module);
    return *result ? cudaSuccess
                   : fail_unsupported(call, "handles for the modules that nvcc registers",
                                      "load the code with cuModuleLoad");
}

cuda_status runtime_library_unload(struct call *call, cudaLibrary_t library) {
    struct module *module;
    TRY(handle_get(call, HANDLE_LIBRARY, library, &module));
    TRY(context_wait(call->context));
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
