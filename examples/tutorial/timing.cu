// Times one kernel twice: until its launch returns, and until it has finished.
//
//     heddle run examples/tutorial/timing.cu
#include "../check.h"

#include <chrono>

#define N (1 << 20)

__global__ void work(float *values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = i;
    for (int step = 0; step < 500; step++) value = value * 0.999f + 1;
    values[i] = value;
}

static double milliseconds() {
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
}

int main() {
    float *values;
    CHECK(cudaMalloc(&values, N * sizeof(float)));
    work<<<N / 256, 256>>>(values); // the first launch also loads the kernel, so leave it out
    CHECK(cudaDeviceSynchronize());

    double start = milliseconds();
    work<<<N / 256, 256>>>(values);
    double launched = milliseconds();
    CHECK(cudaDeviceSynchronize());
    double finished = milliseconds();

    printf("the launch returned after %.3f ms\n", launched - start);
    printf("the kernel finished after %.3f ms\n", finished - start);
    CHECK(cudaFree(values));
}
