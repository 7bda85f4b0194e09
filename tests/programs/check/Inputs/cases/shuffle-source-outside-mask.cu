// expect: warp-sync
// Only 20 lanes are in the shuffle's mask, yet they fetch values from lanes outside it, which is
// undefined.
#include <cstdio>
#include <vector>

__global__ void bestLap(const int *laps, int count, int *best) {
    int lane = threadIdx.x;
    unsigned mask = __ballot_sync(0xffffffffu, lane < count);
    if (lane >= count) return;
    int time = laps[lane];
    for (int step = 16; step > 0; step /= 2) {
#ifdef FIXED
        int other = __shfl_sync(mask, time, lane + step < count ? lane + step : lane);
#else
        int other = __shfl_down_sync(mask, time, step); // FAULT
#endif
        time = min(time, other);
    }
    if (lane == 0) *best = time;
}

int main() {
    const int count = 20;
    std::vector<int> laps(count);
    for (int i = 0; i < count; i++) laps[i] = 80 + (i * 7 + 3) % count;
    int *dLaps, *dBest, best = 0;
    cudaMalloc(&dLaps, count * sizeof(int));
    cudaMalloc(&dBest, sizeof(int));
    cudaMemcpy(dLaps, laps.data(), count * sizeof(int), cudaMemcpyHostToDevice);

    bestLap<<<1, 32>>>(dLaps, count, dBest);

    cudaMemcpy(&best, dBest, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dLaps);
    cudaFree(dBest);

    bool ok = best == 80;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
