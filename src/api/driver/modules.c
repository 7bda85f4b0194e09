// Modules, libraries and linking.
#include "api/driver/driver.h"
#include "runtime/module/calls.h"

// Options steer the GPU's compiler and its logs. Of them, only the logs are answered: as empty.
static cuda_status clear_logs(unsigned count, const CUjit_option *options, void **values) {
    for (unsigned i = 0; options && values && i < count; i++) {
        bool is_log = options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER;
        if (is_log && values[i]) *(char *)values[i] = '\0';
    }
    return cudaSuccess;
}

static cuda_status get_global(struct call *call, CUdeviceptr *address, size_t *size, void *library,
                              const char *name, bool only_managed) {
    return runtime_library_get_variable(call, (void **)address, size, library, name, only_managed);
}

static cuda_status same_handle(struct call *call, void *result, void *handle) {
    REQUIRE_POINTER(result);
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, handle, "the handle is null");
    *(void **)result = handle;
    return cudaSuccess;
}

#define WITH_OPTIONS(work) (clear_logs(count, options, values), work)

ENTRY(cuModuleLoad, (CUmodule * result, const char *path),
      runtime_load_file(call, (cudaLibrary_t *)result, path, call->context));
ENTRY(cuModuleLoadData, (CUmodule * result, const void *code),
      runtime_load_code(call, (cudaLibrary_t *)result, code, call->context));
ENTRY(cuModuleLoadFatBinary, (CUmodule * result, const void *code),
      runtime_load_code(call, (cudaLibrary_t *)result, code, call->context));
ENTRY(cuModuleLoadDataEx,
      (CUmodule * result, const void *code, unsigned count, CUjit_option *options, void **values),
      WITH_OPTIONS(runtime_load_code(call, (cudaLibrary_t *)result, code, call->context)));
ENTRY_BY_HANDLE(cuModuleUnload, (CUmodule module),
                runtime_library_unload(call, (cudaLibrary_t)module));
ENTRY_BY_HANDLE(cuModuleGetFunction, (CUfunction * result, CUmodule module, const char *name),
                runtime_library_get_kernel(call, (cudaKernel_t *)result, (cudaLibrary_t)module,
                                           name));
ENTRY_BY_HANDLE(cuModuleGetFunctionCount, (unsigned *result, CUmodule module),
                runtime_library_get_kernel_count(call, result, (cudaLibrary_t)module));
ENTRY_BY_HANDLE(cuModuleEnumerateFunctions, (CUfunction * result, unsigned room, CUmodule module),
                runtime_library_enumerate_kernels(call, (cudaKernel_t *)result, room,
                                                  (cudaLibrary_t)module));
ENTRY_BY_HANDLE(cuModuleGetGlobal,
                (CUdeviceptr * address, size_t *size, CUmodule module, const char *name),
                get_global(call, address, size, module, name, false));
QUERY(cuModuleGetLoadingMode, (CUmoduleLoadingMode * result),
      answer(call, (int *)result, CU_MODULE_LAZY_LOADING));

ENTRY_BY_HANDLE(cuLibraryLoadData,
                (CUlibrary * result, const void *code, CUjit_option *options, void **values,
                 unsigned count, CUlibraryOption *hints, void **hint_values, unsigned hint_count),
                ((void)hints, (void)hint_values, (void)hint_count,
                 WITH_OPTIONS(runtime_load_code(call, result, code, NULL))));
ENTRY_BY_HANDLE(cuLibraryLoadFromFile,
                (CUlibrary * result, const char *path, CUjit_option *options, void **values,
                 unsigned count, CUlibraryOption *hints, void **hint_values, unsigned hint_count),
                ((void)hints, (void)hint_values, (void)hint_count,
                 WITH_OPTIONS(runtime_load_file(call, result, path, NULL))));
ENTRY_BY_HANDLE(cuLibraryUnload, (CUlibrary library), runtime_library_unload(call, library));
ENTRY_BY_HANDLE(cuLibraryGetKernel, (CUkernel * result, CUlibrary library, const char *name),
                runtime_library_get_kernel(call, result, library, name));
ENTRY_BY_HANDLE(cuLibraryGetKernelCount, (unsigned *result, CUlibrary library),
                runtime_library_get_kernel_count(call, result, library));
ENTRY_BY_HANDLE(cuLibraryEnumerateKernels, (CUkernel * result, unsigned room, CUlibrary library),
                runtime_library_enumerate_kernels(call, result, room, library));
ENTRY(cuLibraryGetGlobal,
      (CUdeviceptr * address, size_t *size, CUlibrary library, const char *name),
      get_global(call, address, size, library, name, false));
ENTRY(cuLibraryGetManaged,
      (CUdeviceptr * address, size_t *size, CUlibrary library, const char *name),
      get_global(call, address, size, library, name, true));
ENTRY(cuLibraryGetModule, (CUmodule * result, CUlibrary library),
      same_handle(call, result, library));
ENTRY(cuKernelGetFunction, (CUfunction * result, CUkernel kernel),
      same_handle(call, result, kernel));
ENTRY_BY_HANDLE(cuKernelGetLibrary, (CUlibrary * result, CUkernel kernel),
                runtime_kernel_get_library(call, result, kernel));
ENTRY_BY_HANDLE(cuFuncGetModule, (CUmodule * result, CUfunction function),
                runtime_kernel_get_library(call, (cudaLibrary_t *)result, function));

ENTRY(cuLinkCreate, (unsigned count, CUjit_option *options, void **values, CUlinkState *result),
      WITH_OPTIONS(runtime_link_create(call, (void **)result)));
ENTRY_BY_HANDLE(cuLinkAddData,
                (CUlinkState link, CUjitInputType type, void *code, size_t size, const char *name,
                 unsigned count, CUjit_option *options, void **values),
                ((void)type, WITH_OPTIONS(runtime_link_add(call, link, code, size, name))));
ENTRY_BY_HANDLE(cuLinkAddFile,
                (CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                 CUjit_option *options, void **values),
                ((void)type, WITH_OPTIONS(runtime_link_add_file(call, link, path))));
ENTRY_BY_HANDLE(cuLinkComplete, (CUlinkState link, void **code, size_t *size),
                runtime_link_complete(call, link, code, size));
ENTRY_BY_HANDLE(cuLinkDestroy, (CUlinkState link), runtime_link_destroy(call, link));
