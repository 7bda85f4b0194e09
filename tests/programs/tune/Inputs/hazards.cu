// Programs that a tuner on a real GPU must take care with. The argument chooses one.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

const int N = 1 << 20;

__global__ void increment(int *values, int n) {
    if (X < n) values[X]++;
}

__global__ void float_sum(float *total, int n) {
    if (X < n) atomicAdd(total, 1.f / (1 + X % 1000));
}

// Races with its neighbour along x, and gets away with it while the two share a warp.
__global__ void trusts_neighbour(int *flags, int *seen, int side, int reach, bool faults) {
    int x = X, y = Y;
    if (x >= side || y >= side) return;
    flags[y * side + x] = 1;
    int flag = flags[y * side + (x ^ reach)];
    seen[faults && !flag ? 1ll << 40 : y * side + x] = flag;
}

__global__ void await_host(volatile int *flag) {
    while (!*flag) {
    }
}

__global__ void make_on_heap(int **slot) {
    *slot = (int *)malloc(N * sizeof(int));
    memset(*slot, 0, N * sizeof(int));
}

__global__ void increment_through(int **slot) {
    (*slot)[X]++;
}

__global__ void fetch_through(int **slot, int *values) {
    values[X] = (*slot)[X];
}

__device__ int variable[N];

static int *zeroed(size_t count) {
    int *values;
    cudaMalloc(&values, count * sizeof(int));
    cudaMemset(values, 0, count * sizeof(int));
    return values;
}

static void print_sum(const int *values) {
    std::vector<int> copy(N);
    cudaMemcpy(copy.data(), values, N * sizeof(int), cudaMemcpyDefault);
    long sum = 0;
    for (int value : copy) sum += value;
    printf("each is %g, %s\n", (double)sum / N, cudaGetErrorName(cudaGetLastError()));
}

static void launch(int *values, cudaStream_t stream = 0, int n = N) {
    increment<<<n / 1024, 1024, 0, stream>>>(values, n);
}

int main(int, char **argv) {
    std::string which = argv[1];
    int *values = zeroed(N);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaDeviceSynchronize();
    if (which == "many") {
        for (int i = 0; i < 3000; i++) launch(values, stream);
    } else if (which == "threads") {
        auto other = [&] {
            for (int i = 0; i < 200; i++) launch(values + N / 2, stream, N / 4);
            for (int i = 0; i < 200; i++) launch(values + N / 4 * 3, stream, N / 4);
        };
        std::thread thread(other);
        for (int i = 0; i < 200; i++) launch(values, cudaStreamPerThread, N / 2);
        thread.join();
    } else if (which == "managed") {
        cudaMallocManaged(&values, N * sizeof(int));
        memset(values, 0, N * sizeof(int));
        launch(values);
    } else if (which == "pool") {
        cudaMallocAsync(&values, N * sizeof(int), stream);
        cudaMemsetAsync(values, 0, N * sizeof(int), stream);
        launch(values, stream);
    } else if (which == "reset") {
        launch(values, 0, N / 4);
        cudaDeviceReset();
        launch(values = zeroed(N));
    } else if (which == "capture") {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        launch(values, stream);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, stream);
    } else if (which == "full") {
        size_t free, total;
        cudaMemGetInfo(&free, &total);
        launch(values = zeroed(free / sizeof(int) / 5 * 3));
    } else if (which == "waits") {
        int *flag;
        cudaMallocHost(&flag, sizeof *flag);
        *flag = 0;
        launch(values, 0, 1024); // loading a kernel waits for the GPU
        cudaMemset(values, 0, N * sizeof(int));
        await_host<<<1, 1, 0, stream>>>(flag);
        launch(values);
        *(volatile int *)flag = 1;
    } else if (which == "heap" || which == "table") {
        int **slot = (int **)zeroed(2), *target = zeroed(N);
        cudaMemcpy(slot, &target, sizeof target, cudaMemcpyDefault);
        if (which == "heap") make_on_heap<<<1, 1>>>(slot);
        increment_through<<<N / 256, 256>>>(slot);
        fetch_through<<<N / 256, 256>>>(slot, values);
    } else if (which == "variable") {
        cudaGetSymbolAddress((void **)&values, variable);
        launch(values);
    } else if (which == "exported") {
        cudaIpcMemHandle_t handle;
        cudaIpcGetMemHandle(&handle, values);
        launch(values);
    } else if (which == "gated") {
        static std::atomic<bool> launched;
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, increment); // loading a kernel waits for the GPU
        auto hold = [](void *) {
            while (!launched) std::this_thread::yield();
        };
        cudaLaunchHostFunc(stream, hold, nullptr);
        launch(values, stream);
        launched = true;
    } else if (which == "floats") {
        float_sum<<<N / 256, 256>>>((float *)zeroed(1), N);
    } else if (which == "differs" || which == "faults") {
        trusts_neighbour<<<dim3(32, 128), dim3(32, 8)>>>(values, zeroed(N), 1024, 16,
                                                         which == "faults");
    } else if (which == "refused") {
        increment<<<1, 2048>>>(values, N);
    }
    cudaDeviceSynchronize();
    print_sum(values);
}
