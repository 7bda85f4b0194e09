// Prints the attributes that the file ATTRIBUTES names or, given an argument, a summary.
#include "../answers.cuh"

static int attribute(cudaDeviceAttr which) {
    int value;
    SUCCEED(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

static void summarize(const cudaDeviceProp &device) {
    size_t available, total;
    void *memory;
    SUCCEED(cudaMemGetInfo(&available, &total));
    printf("%s: sm_%d%d, %d multiprocessors of %d threads, %zu bytes, %zu free\n", device.name,
           device.major, device.minor, device.multiProcessorCount,
           device.maxThreadsPerMultiProcessor, device.totalGlobalMem, available);
    show_answer("all of it", cudaMalloc(&memory, available / 512 * 512));
    show_answer("more", cudaMalloc(&memory, 512));
}

#define ATTRIBUTE(name) printf("%s\t%d\n", #name, attribute(name));
#define SAME(field, name) EXPECT_EQUAL(device.field, attribute(cudaDevAttr##name), 0)

int main(int count, char **) {
    cudaDeviceProp device;
    SUCCEED(cudaGetDeviceProperties(&device, 0));
    SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    SAME(maxGridSize[2], MaxGridDimZ);
    SAME(totalConstMem, TotalConstantMemory);
    SAME(maxTexture2DLinear[2], MaxTexture2DLinearPitch);
    SAME(maxSurfaceCubemapLayered[1], MaxSurfaceCubemapLayeredLayers);
    SAME(l2CacheSize, L2CacheSize);
    SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
    SAME(gpuDirectRDMAWritesOrdering, GPUDirectRDMAWritesOrdering);
    SAME(deviceNumaId, NumaId);
    if (count > 1) {
        summarize(device);
        return failures;
    }
#include ATTRIBUTES
    return failures;
}
