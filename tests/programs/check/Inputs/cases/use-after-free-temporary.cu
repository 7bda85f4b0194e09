// expect: use-after-free
// The pointer is taken from a temporary owner whose destructor frees the buffer before the kernel
// runs.
#include <cstdio>
#include <vector>

struct DeviceInts {
    int *data = nullptr;
    explicit DeviceInts(const std::vector<int> &host) {
        cudaMalloc(&data, host.size() * sizeof(int));
        cudaMemcpy(data, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice);
    }
    DeviceInts(const DeviceInts &) = delete;
    ~DeviceInts() {
        cudaFree(data);
    }
};

__global__ void applyPalette(int *pixels, const int *palette) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pixels[i] = palette[pixels[i]]; // FAULT
}

int main() {
    const int n = 256;
    std::vector<int> palette = {0x102030, 0xff8800, 0x00aa55, 0xeeeeee}, pixels(n);
    for (int i = 0; i < n; i++) pixels[i] = i % 4;
    DeviceInts dPixels(pixels);

#ifdef FIXED
    DeviceInts owner(palette);
    const int *dPalette = owner.data;
#else
    const int *dPalette = DeviceInts(palette).data;
#endif
    applyPalette<<<n / 64, 64>>>(dPixels.data, dPalette);

    cudaMemcpy(pixels.data(), dPixels.data, n * sizeof(int), cudaMemcpyDeviceToHost);

    bool ok = true;
    for (int i = 0; i < n; i++) ok &= pixels[i] == palette[i % 4];
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
