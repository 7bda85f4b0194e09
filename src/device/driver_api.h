// The functions of NVIDIA's driver that Heddle calls, found at run time. Not part of libheddle.
#pragma once

#include "support/error.h"

#include <cuda.h>

// Every driver has these.
#define DRIVER_LISTING_FUNCTIONS(FUNCTION)                                                         \
    FUNCTION(cuDeviceGet)                                                                          \
    FUNCTION(cuDeviceGetAttribute)                                                                 \
    FUNCTION(cuDeviceGetCount)                                                                     \
    FUNCTION(cuDeviceGetName)                                                                      \
    FUNCTION(cuDeviceTotalMem)                                                                     \
    FUNCTION(cuInit)

// These need a driver for CUDA 12.
#define DRIVER_TUNING_FUNCTIONS(FUNCTION)                                                          \
    FUNCTION(cuCtxGetCurrent)                                                                      \
    FUNCTION(cuCtxGetDevice)                                                                       \
    FUNCTION(cuCtxGetId)                                                                           \
    FUNCTION(cuCtxSetCurrent)                                                                      \
    FUNCTION(cuCtxSynchronize)                                                                     \
    FUNCTION(cuDriverGetVersion)                                                                   \
    FUNCTION(cuEventCreate)                                                                        \
    FUNCTION(cuEventDestroy)                                                                       \
    FUNCTION(cuEventElapsedTime)                                                                   \
    FUNCTION(cuEventQuery)                                                                         \
    FUNCTION(cuEventRecord)                                                                        \
    FUNCTION(cuFuncGetAttribute)                                                                   \
    FUNCTION(cuFuncGetModule)                                                                      \
    FUNCTION(cuGetErrorString)                                                                     \
    FUNCTION(cuKernelGetFunction)                                                                  \
    FUNCTION(cuLaunchKernel)                                                                       \
    FUNCTION(cuLibraryGetKernel)                                                                   \
    FUNCTION(cuMemAlloc)                                                                           \
    FUNCTION(cuMemFree)                                                                            \
    FUNCTION(cuMemcpyDtoDAsync)                                                                    \
    FUNCTION(cuMemcpyDtoHAsync)                                                                    \
    FUNCTION(cuMemcpyHtoDAsync)                                                                    \
    FUNCTION(cuMemsetD32Async)                                                                     \
    FUNCTION(cuModuleGetFunction)                                                                  \
    FUNCTION(cuModuleGetGlobal)                                                                    \
    FUNCTION(cuModuleLoadData)                                                                     \
    FUNCTION(cuModuleUnload)                                                                       \
    FUNCTION(cuPointerGetAttributes)                                                               \
    FUNCTION(cuStreamCreate)                                                                       \
    FUNCTION(cuStreamSynchronize)

// cuda.h turns a name into its current version's, both here and where it is called.
struct driver_api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declared name.
#define DECLARE(name) __typeof__(name) *name;
    DRIVER_LISTING_FUNCTIONS(DECLARE)
    DRIVER_TUNING_FUNCTIONS(DECLARE)
#undef DECLARE
};

enum driver_purpose { DRIVER_FOR_LISTING, DRIVER_FOR_TUNING };

// The library stays loaded: once started, it has threads of its own.
bool api_open(struct driver_api *api, enum driver_purpose purpose, struct error *error);
const char *api_error_text(const struct driver_api *api, CUresult result);
// A number that no other context has had. Zero if none is current.
uint64_t api_context(const struct driver_api *api);
