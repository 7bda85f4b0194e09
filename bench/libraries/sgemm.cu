// Times cublasSgemm under Heddle beside a direct call of OpenBLAS, in turns:
//
//     heddle run bench/libraries/sgemm.cu --nvcc-flag -lcublas
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cublas_v2.h>
#include <dlfcn.h>
#include <vector>

template <class Work> static double seconds(Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
    const int side = 2048, count = side * side;
    const float one = 1, zero = 0;
    void *openblas = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!openblas) return puts(dlerror()), 1;
    auto sgemm = (void (*)(const char *, const char *, ...))dlsym(openblas, "sgemm_");
    std::vector<float> given(count, 1), product(count);
    float *device;
    cublasHandle_t handle;
    cublasCreate(&handle);
    cudaMalloc(&device, 2 * count * sizeof(float));
    cudaMemcpy(device, given.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    double direct = 1e9, through = 1e9;
    for (int round = 0; round < 7; round++) {
        through = std::min(through, seconds([&] {
                               cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one,
                                           device, side, device, side, &zero, device + count, side);
                               cudaDeviceSynchronize();
                           }));
        direct = std::min(direct, seconds([&] {
                              sgemm("N", "N", &side, &side, &side, &one, given.data(), &side,
                                    given.data(), &side, &zero, product.data(), &side);
                          }));
    }
    cudaMemcpy(given.data(), device + count, count * sizeof(float), cudaMemcpyDeviceToHost);
    printf("cuBLAS %.1f ms, OpenBLAS %.1f ms: %.2f times as long\n", 1e3 * through, 1e3 * direct,
           through / direct);
    return given != product;
}
