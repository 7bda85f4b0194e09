/* One text for CUDA and OpenCL, so that every engine runs the same kernels. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ENTRY __kernel
#define DEVICE static inline
#define GLOBAL __global
#define SHARED __local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define TX ((int)get_local_id(0))
#define TY ((int)get_local_id(1))
#define BX ((int)get_group_id(0))
#define BY ((int)get_group_id(1))
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define BLOCK ((int)get_local_size(0))
#define WIDTH ((int)get_global_size(0))
#define POPCOUNT popcount
#define ATOMIC_ADD atomic_add
#define ATOMIC_MAX atomic_max
#define ATOMIC_ADD_FLOAT add_by_exchange

/* OpenCL 1.2 has no atomic addition of floats. */
DEVICE void add_by_exchange(volatile GLOBAL float *to, float value) {
    int seen;
    do seen = as_int(*to);
    while (atomic_cmpxchg((volatile GLOBAL int *)to, seen, as_int(as_float(seen) + value)) != seen);
}
#else
#define ENTRY __global__
#define DEVICE __device__
#define GLOBAL
#define SHARED __shared__
#define SYNC __syncthreads()
#define TX ((int)threadIdx.x)
#define TY ((int)threadIdx.y)
#define BX ((int)blockIdx.x)
#define BY ((int)blockIdx.y)
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define BLOCK ((int)blockDim.x)
#define WIDTH ((int)(gridDim.x * blockDim.x))
#define POPCOUNT __popc
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define ATOMIC_ADD_FLOAT atomicAdd
#endif

/* Every kernel gets the arrays that measure.h describes, and a size. */
#define KERNEL(name)                                                                               \
    ENTRY void name(GLOBAL const float *a, GLOBAL const float *b, GLOBAL const double *doubles,    \
                    GLOBAL const int *ints, GLOBAL const unsigned char *bytes,                     \
                    GLOBAL const int *offsets, GLOBAL float *c, GLOBAL double *double_out,         \
                    GLOBAL int *int_out, GLOBAL unsigned char *byte_out, int n)
