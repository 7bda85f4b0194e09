// Launches kernels once each in their usual shapes, for `heddle tune`; or times every shape itself.
//
//     shapes [--exhaustive] [KERNEL...]
//
// The exhaustive search prints each shape's kernel, grid, block and median in microseconds.
#include "kernels.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

enum class Freedom { block, block_and_grid, none };

struct Workload {
    const char *name;
    void (*kernel)(const float *, const float *, float *, int, int, int);
    dim3 size, block;
    Freedom freedom = Freedom::block;
};

#define NAMED(kernel) #kernel, kernel
static const Workload workloads[] = {
    {NAMED(vector_add), {1 << 26}, {1024}},
    {NAMED(scale), {8192, 8192}, {16, 16}},
    {NAMED(scale_columns), {8192, 8192}, {16, 16}},
    {NAMED(transpose), {8192, 8192}, {16, 16}},
    {NAMED(stencil), {8192, 8192}, {16, 16}},
    {NAMED(matmul), {2048, 2048}, {16, 16}},
    {NAMED(mandelbrot), {4096, 4096}, {16, 16}},
    {NAMED(laplace_3d), {384, 384, 192}, {8, 8, 8}},
    {NAMED(saxpy_strided), {50000000}, {256}, Freedom::block_and_grid},
    {NAMED(gamma_in_place), {7680, 4320}, {16, 16}},
    {NAMED(histogram), {4096, 4096}, {16, 16}},
    {NAMED(column_sums), {4096, 4096}, {16, 16}},
    {NAMED(blur), {3840, 2160}, {16, 16}},
    {NAMED(rotate), {6000, 6000}, {16, 16}},
    {NAMED(attraction), {150000}, {1024}},
    {NAMED(matmul_tiled), {1024, 1024}, {TILE, TILE}, Freedom::none},
};

__global__ void fill(float *values, unsigned count) {
    unsigned i = X;
    if (i < count) values[i] = (i * 2654435761u >> 8) / 16777216.f;
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "shapes: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

static dim3 covering(dim3 size, dim3 block) {
    return {(size.x + block.x - 1) / block.x, (size.y + block.y - 1) / block.y,
            (size.z + block.z - 1) / block.z};
}

struct Bench {
    const Workload &work;
    float *arrays[4]; // a, b, c, and what c starts as
    size_t bytes;

    explicit Bench(const Workload &workload) : work(workload) {
        unsigned count = work.size.x * work.size.y * work.size.z;
        bytes = count * sizeof(float);
        for (float *&array : arrays) {
            check(cudaMalloc(&array, bytes));
            fill<<<(count + 255) / 256, 256>>>(array, count);
        }
    }

    ~Bench() {
        for (float *array : arrays) check(cudaFree(array));
    }

    void launch(dim3 grid, dim3 block) const {
        dim3 size = work.size;
        work.kernel<<<grid, block>>>(arrays[0], arrays[1], arrays[2], size.x, size.y, size.z);
        check(cudaGetLastError());
    }

    void time(dim3 grid, dim3 block) const {
        cudaEvent_t start, end;
        check(cudaEventCreate(&start));
        check(cudaEventCreate(&end));
        std::vector<float> times(8);
        for (float &milliseconds : times) {
            check(cudaMemcpyAsync(arrays[2], arrays[3], bytes, cudaMemcpyDeviceToDevice));
            check(cudaEventRecord(start));
            launch(grid, block);
            check(cudaEventRecord(end));
            check(cudaEventSynchronize(end));
            check(cudaEventElapsedTime(&milliseconds, start, end));
        }
        std::sort(times.begin() + 1, times.end()); // the first run warms up
        printf("%s\t%ux%ux%u\t%ux%ux%u\t%.1f\n", work.name, grid.x, grid.y, grid.z, block.x,
               block.y, block.z, times[4] * 1e3);
        check(cudaEventDestroy(start));
        check(cudaEventDestroy(end));
    }

    void time_grids(dim3 block) const {
        dim3 grid = covering(work.size, block);
        time(grid, block);
        if (work.freedom != Freedom::block_and_grid) return;
        int processors, resident;
        check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, work.kernel, block.x, 0));
        for (unsigned half_waves : {1, 2, 4, 8, 32, 128}) {
            unsigned blocks = (half_waves * resident + 1) / 2 * processors;
            if (blocks < grid.x) time(blocks, block);
        }
    }

    void time_all() const {
        dim3 size = work.size;
        if (work.freedom == Freedom::none) return time_grids(work.block);
        for (unsigned x = 1; x <= 1024 && x / 2 < size.x; x *= 2)
            for (unsigned y = 1; x * y <= 1024 && y / 2 < size.y; y *= 2)
                for (unsigned z = 1; x * y * z <= 1024 && z <= 64 && z / 2 < size.z; z *= 2)
                    if (x * y * z >= 32) time_grids({x, y, z});
        if (size.y == 1)
            for (unsigned x : {96, 192, 384, 768}) time_grids(x);
    }
};

int main(int argc, char **argv) {
    bool exhaustive = argc > 1 && strcmp(argv[1], "--exhaustive") == 0;
    char **names = argv + 1 + exhaustive, **end = argv + argc;
    for (const Workload &work : workloads) {
        auto is_this = [&](const char *name) { return strcmp(name, work.name) == 0; };
        if (names != end && std::none_of(names, end, is_this)) continue;
        Bench bench(work);
        if (exhaustive)
            bench.time_all();
        else
            bench.launch(work.freedom == Freedom::block_and_grid ? dim3(256)
                                                                 : covering(work.size, work.block),
                         work.block);
    }
}
