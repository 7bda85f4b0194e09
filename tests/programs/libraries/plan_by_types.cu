// A plan that is given by its elements' types transforms as the plain one does.
// REQUIRES: cuda-libraries
// RUN: heddle run %s --nvcc-flag -lcufft | FileCheck %s
// CHECK: 10+0i -2+2i -2+0i
#include <cstdio>
#include <cufftXt.h>

int main() {
    double *values;
    cudaMallocManaged(&values, 10 * sizeof(double));
    for (int i = 0; i < 4; i++) values[i] = i + 1;
    cufftHandle plan;
    long long length = 4;
    size_t work;
    cufftCreate(&plan);
    cufftXtMakePlanMany(plan, 1, &length, nullptr, 1, 4, CUDA_R_64F, nullptr, 1, 3, CUDA_C_64F, 1,
                        &work, CUDA_C_64F);
    cufftXtExec(plan, values, values + 4, 0);
    cudaDeviceSynchronize();
    for (int i = 4; i < 10; i += 2)
        printf("%d%+di ", (int)lround(values[i]), (int)lround(values[i + 1]));
}
