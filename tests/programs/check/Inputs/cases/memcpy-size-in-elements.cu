// expect: uninitialized-read
// The upload is given an element count instead of a byte count, so three quarters of the input
// never arrives.
#include <cstdio>
#include <vector>

__global__ void toFahrenheit(const float *celsius, float *fahrenheit, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) fahrenheit[i] = celsius[i] * 9.0f / 5.0f + 32.0f; // FAULT
}

int main() {
    const int n = 512;
    std::vector<float> celsius(n), fahrenheit(n);
    for (int i = 0; i < n; i++) celsius[i] = 5.0f * i;
    float *dCelsius, *dFahrenheit;
    cudaMalloc(&dCelsius, n * sizeof(float));
    cudaMalloc(&dFahrenheit, n * sizeof(float));

#ifdef FIXED
    cudaMemcpy(dCelsius, celsius.data(), n * sizeof(float), cudaMemcpyHostToDevice);
#else
    cudaMemcpy(dCelsius, celsius.data(), n, cudaMemcpyHostToDevice);
#endif
    toFahrenheit<<<n / 128, 128>>>(dCelsius, dFahrenheit, n);

    cudaMemcpy(fahrenheit.data(), dFahrenheit, n * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(dCelsius);
    cudaFree(dFahrenheit);

    bool ok = true;
    for (int i = 0; i < n; i++) ok &= fahrenheit[i] == 9.0f * i + 32.0f;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
