// Heddle's version of each runtime function NAME is api_NAME, with the toolkit's own prototype.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda_runtime_api.h>

#if CUDART_VERSION < 13000
#error "Building Heddle takes the headers of CUDA 13 or later. It then runs CUDA 12's programs too."
#endif

// The toolkit declares these for C++ only, or in headers that not every installation has.
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, char *device_stub, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_shape,
                            dim3 *grid_shape, int *warp_size);
void __cudaRegisterVar(void **handle, char *shadow, char *device_address, const char *name,
                       int external, size_t size, int constant, int global);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *device_address, const char *name,
                              int external, size_t size, int constant, int global);
char __cudaInitModule(void **handle);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream);
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

#define CALL(name) __typeof__(name) api_##name;
#include "cudart/calls.def"
