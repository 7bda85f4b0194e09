// Copies with a stride, once, and once more for each argument.
__global__ void copy(const float *in, float *out) {
    out[threadIdx.x] = in[threadIdx.x * STRIDE];
}

int main(int count, char **) {
    float *in, *out;
    cudaMalloc(&in, 1024 * STRIDE * sizeof *in);
    cudaMalloc(&out, 1024 * sizeof *out);
    for (int i = 0; i < count; i++) copy<<<1, 1024>>>(in, out);
    return cudaDeviceSynchronize() != cudaSuccess;
}
