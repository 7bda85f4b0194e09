// A race, an overrun, unwritten results and a leak; or, given an argument, no launch or a crash.
#include <cstdlib>

namespace image {
template <class T>
__global__ void blur(T *pixels) {
    pixels[threadIdx.x] = pixels[threadIdx.x ^ 32] + 1;
}
} // namespace image

__global__ void fill(int *out) {
    out[threadIdx.x] = 1; // "<b>&quoted</b>"
}

int main(int count, char **arguments) {
    int *pixels, *results, host[128];
    cudaMalloc(&pixels, 64 * sizeof(int));
    cudaMemset(pixels, 0, 64 * sizeof(int));
    if (count > 1 && arguments[1][0] == 'n') return cudaFree(pixels);
    image::blur<<<1, 64>>>(pixels);
    fill<<<1, 65>>>(pixels);
    cudaMalloc(&results, sizeof host);
    fill<<<2, 64>>>(results);
    cudaMemcpy(host, results, sizeof host, cudaMemcpyDeviceToHost);
    if (count > 1) abort();
    cudaFree(results);
    return getenv("FAILS") ? 7 : 0;
}
