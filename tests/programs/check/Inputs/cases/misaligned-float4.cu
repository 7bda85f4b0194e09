// expect: misaligned
// The points follow a three-float header in one allocation, so each float4 starts 12 bytes past a
// 16-byte boundary.
#include <cstdio>
#include <vector>

__global__ void pointsAlongRay(const float *direction, float4 *points, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 point = make_float4(i * direction[0], i * direction[1], i * direction[2], 1.0f);
    points[i] = point; // FAULT
}

int main() {
#ifdef FIXED
    const int header = 4;
#else
    const int header = 3;
#endif
    const int n = 100;
    const float direction[3] = {1.0f, 2.0f, -0.5f};
    float *dBuffer;
    cudaMalloc(&dBuffer, (header + 4 * n) * sizeof(float));
    cudaMemcpy(dBuffer, direction, sizeof direction, cudaMemcpyHostToDevice);

    pointsAlongRay<<<(n + 63) / 64, 64>>>(dBuffer, reinterpret_cast<float4 *>(dBuffer + header), n);

    std::vector<float> points(4 * n);
    cudaMemcpy(points.data(), dBuffer + header, 4 * n * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(dBuffer);

    bool ok = true;
    for (int i = 0; i < n; i++)
        for (int c = 0; c < 4; c++) ok &= points[4 * i + c] == (c < 3 ? i * direction[c] : 1.0f);
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
