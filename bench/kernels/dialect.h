// Lets one kernel text be both CUDA and OpenCL C. Each name maps to its language's usual idiom.
#ifdef __CUDACC__

#define KERNEL extern "C" __global__ void
#define WARP_KERNEL KERNEL
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define ATOMIC_ADD(address, value) atomicAdd(address, value)

#define THREAD_X ((int)threadIdx.x)
#define THREAD_Y ((int)threadIdx.y)
#define BLOCK_X ((int)blockIdx.x)
#define BLOCK_Y ((int)blockIdx.y)
#define BLOCK_WIDTH ((int)blockDim.x)
#define INDEX_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define INDEX_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define INDEX_Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
#define GRID_WIDTH ((int)(gridDim.x * blockDim.x))

#define USES_SHUFFLES(threads)
#define SHUFFLE_DOWN(value, lanes) value##_moved = __shfl_down_sync(~0u, value, lanes)
#define SHUFFLE_UP(value, lanes) value##_moved = __shfl_up_sync(~0u, value, lanes)

#else

#define KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD(address, value) atomic_add(address, value)

#define THREAD_X ((int)get_local_id(0))
#define THREAD_Y ((int)get_local_id(1))
#define BLOCK_X ((int)get_group_id(0))
#define BLOCK_Y ((int)get_group_id(1))
#define BLOCK_WIDTH ((int)get_local_size(0))
#define INDEX_X ((int)get_global_id(0))
#define INDEX_Y ((int)get_global_id(1))
#define INDEX_Z ((int)get_global_id(2))
#define GRID_WIDTH ((int)get_global_size(0))

#define sqrtf sqrt
#define rsqrtf rsqrt
#define expf exp
#define logf log
#define sinf sin
#define cosf cos
#define fabsf fabs

// A shuffle of `value` leaves its result in `value_moved`. Lanes with no source get any value.
#ifdef cl_intel_subgroups
#define WARP_KERNEL __attribute__((intel_reqd_sub_group_size(32))) KERNEL
#define USES_SHUFFLES(threads)
#define SHUFFLE_DOWN(value, lanes) value##_moved = intel_sub_group_shuffle_down(value, value, lanes)
#define SHUFFLE_UP(value, lanes) value##_moved = intel_sub_group_shuffle_up(value, value, lanes)
#else
// Without sub-groups, lanes can only meet through local memory.
#define WARP_KERNEL KERNEL
#define USES_SHUFFLES(threads) __local float exchange[threads]
#define SHUFFLE_FROM(value, lane)                                                                  \
    (exchange[THREAD_X] = value, BARRIER(),                                                        \
     value##_moved = exchange[(THREAD_X & ~31) | ((lane)&31)], BARRIER())
#define SHUFFLE_DOWN(value, lanes) SHUFFLE_FROM(value, THREAD_X + (lanes))
#define SHUFFLE_UP(value, lanes) SHUFFLE_FROM(value, THREAD_X - (lanes))
#endif

#endif
