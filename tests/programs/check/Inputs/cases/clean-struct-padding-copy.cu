// expect: clean
// Records are filled field by field and then copied whole, so padding that was never written is
// moved but never used.
#include <cstdio>
#include <cstring>
#include <vector>

struct alignas(16) Parcel {
    char zone; // three bytes of padding follow
    int grams;
    short shelf; // six bytes of padding follow
};

__global__ void fill(Parcel *parcels) {
    int i = threadIdx.x;
    parcels[i].zone = 'A' + i % 5;
    parcels[i].grams = 250 * i;
    parcels[i].shelf = i / 8;
}

__global__ void reverse(const Parcel *in, Parcel *out, int n) {
    memcpy(&out[n - 1 - threadIdx.x], &in[threadIdx.x], sizeof(Parcel));
}

int main() {
    const int n = 64;
    Parcel *dIn, *dOut;
    cudaMalloc(&dIn, n * sizeof(Parcel));
    cudaMalloc(&dOut, n * sizeof(Parcel));

    fill<<<1, n>>>(dIn);
    reverse<<<1, n>>>(dIn, dOut, n);

    std::vector<Parcel> out(n);
    cudaMemcpy(out.data(), dOut, n * sizeof(Parcel), cudaMemcpyDeviceToHost);
    cudaFree(dIn);
    cudaFree(dOut);

    bool ok = true;
    for (int i = 0; i < n; i++) {
        const Parcel &p = out[n - 1 - i];
        ok &= p.zone == 'A' + i % 5 && p.grams == 250 * i && p.shelf == i / 8;
    }
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
