// Has the driver compile a rewritten kernel, and gives it the program's own variables.
#include "ir/kernel.h"
#include "tune/gpu/injection.h"

#include <stdlib.h>

// No kernel can change constant memory, so a copy will do.
static bool copy_constants(const struct driver_api *api, const struct kernel *kernel,
                           CUmodule module, const uint64_t *addresses, CUstream stream) {
    for (size_t i = 0; i < kernel->variables.count; i++) {
        CUdeviceptr copy;
        size_t size;
        if (kernel->variables.items[i].space == PTX_CONST &&
            (api->cuModuleGetGlobal(&copy, &size, module,
                                    kernel->variables.items[i].declaration->name) ||
             api->cuMemcpyDtoDAsync(copy, addresses[i], size, stream)))
            return false;
    }
    return true;
}

CUfunction rewritten_load(const struct card *card, CUmodule original,
                          const struct rewrite_subject *subject, const struct rewritten *rewritten,
                          CUmodule *module) {
    const struct driver_api *api = card->api;
    const struct kernel *kernel = rewritten->kernel;
    uint64_t *addresses = allocate_zeroed(kernel->variables.count + 1, sizeof *addresses);
    bool found = true;
    for (size_t i = 0; i < kernel->variables.count; i++) {
        const struct kernel_variable *variable = &kernel->variables.items[i];
        CUdeviceptr address = 0;
        if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST)
            found &= api->cuModuleGetGlobal(&address, NULL, original,
                                            variable->declaration->name) == CUDA_SUCCESS;
        addresses[i] = address;
    }
    struct text ptx = {0};
    CUfunction function = NULL;
    rewritten_print_module(subject, rewritten, addresses, &ptx);
    if (!found || api->cuModuleLoadData(module, ptx.bytes) != CUDA_SUCCESS)
        *module = NULL;
    else if (copy_constants(api, kernel, *module, addresses, card->stream))
        api->cuModuleGetFunction(&function, *module, REWRITTEN_KERNEL);
    text_release(&ptx);
    free(addresses);
    return function;
}
