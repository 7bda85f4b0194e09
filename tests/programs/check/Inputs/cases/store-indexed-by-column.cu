// expect: global-race
// The store is indexed by the column alone: 640 threads write each element of row 0 and no thread
// writes the rest.
#include <cstdio>
#include <vector>

__global__ void halve(const float *in, float *out) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int element = row * gridDim.x * blockDim.x + column;
#ifdef FIXED
    out[element] = in[element] / 2;
#else
    out[column] = in[element] / 2; // FAULT
#endif
}

int main() {
    const int count = 640 * 640;
    std::vector<float> in(count), out(count);
    for (int i = 0; i < count; i++) in[i] = i + 1;

    float *device_in, *device_out;
    cudaMalloc(&device_in, count * sizeof(float));
    cudaMalloc(&device_out, count * sizeof(float));
    cudaMemcpy(device_in, in.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    halve<<<dim3(40, 40), dim3(16, 16)>>>(device_in, device_out);
    cudaMemcpy(out.data(), device_out, count * sizeof(float), cudaMemcpyDeviceToHost);

    int wrong = 0;
    for (int i = 0; i < count; i++) wrong += out[i] != in[i] / 2;
    puts(wrong ? "wrong" : "ok");
    cudaFree(device_in);
    cudaFree(device_out);
    return wrong != 0;
}
