// Never asks whether its launch worked, and fails for an odd size.
#include <cstdio>

#define N 32

__global__ void square(int *values) {
    values[threadIdx.x] *= values[threadIdx.x];
}

int main() {
    static int values[N];
    int *device_values;
    cudaMalloc(&device_values, sizeof values);
    cudaMemcpy(device_values, values, sizeof values, cudaMemcpyHostToDevice);
    square<<<1, N>>>(device_values);
    cudaMemcpy(values, device_values, sizeof values, cudaMemcpyDeviceToHost);
    puts("done");
    return N % 2 ? 3 : 0;
}
