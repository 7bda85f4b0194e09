// A transpose with a strided store, launched twice. An argument chooses how the program ends.
#include <cstdlib>
#include <cstring>

__global__ void transpose(const float *in, float *out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float value = in[y * side + x]; // </code><script>document.title = "markup"</script>
    out[x * side + y] = value;
}

template <int FACTOR> __global__ void scale(float *data) {
    data[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR;
}

int main(int count, char **words) {
    const char *ending = count > 1 ? words[1] : "";
    const int side = 640;
    static float host[side * side];
    float *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    if (!strcmp(ending, "idle")) return 0;
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    for (int i = 0; i < 2; i++) transpose<<<dim3(40, 40), dim3(16, 16)>>>(in, out, side);
    scale<3><<<1600, 256>>>(strcmp(ending, "fault") ? out : nullptr);
    cudaMemcpy(host, out, sizeof host / 2, cudaMemcpyDeviceToHost);
    if (!strcmp(ending, "crash")) abort();
    return atoi(ending);
}
