// expect: invalid-api-call
// The copy that fetches the result says host-to-device although its source is on the device and its
// target on the host.
#include <cstdio>
#include <cstring>

__global__ void toUpper(char *text, int n) {
    int i = threadIdx.x;
    if (i < n && text[i] >= 'a' && text[i] <= 'z') text[i] -= 'a' - 'A';
}

int main() {
    char text[] = "seven owls on a cold roof";
    const int n = sizeof text;
    char *dText;
    cudaMalloc(&dText, n);
    cudaMemcpy(dText, text, n, cudaMemcpyHostToDevice);

    toUpper<<<1, 32>>>(dText, n);

#ifdef FIXED
    cudaMemcpy(text, dText, n, cudaMemcpyDeviceToHost);
#else
    cudaMemcpy(text, dText, n, cudaMemcpyHostToDevice); // FAULT
#endif
    cudaFree(dText);

    bool ok = strcmp(text, "SEVEN OWLS ON A COLD ROOF") == 0;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
