// The code that `plan` prints compiles, and touches each element exactly once.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: heddle plan --code --size 100003 > row.h
// RUN: heddle plan --code --size 333x77 > image.h
// RUN: heddle plan --code --size 19x33x21 --block 8x4x2 > volume.h
// RUN: heddle plan --code --size 5000 --block 16x4 > tall_block.h
// RUN: heddle plan --code --size 300x200 --grid 2x3 --block 32x4 --shared 64K > small_grid.h
// RUN: heddle plan --code --size 1x1x4200000 > deep.h && grep gridDim.z deep.h
// RUN: heddle plan --code --size 100000x100000 > wide.h
// RUN: heddle run -I . %s | FileCheck %s --implicit-check-not=wrong
// CHECK-COUNT-6: right
#include <cstdio>
#include <vector>

// clang-format off
namespace row {
#include "row.h"
} namespace image {
#include "image.h"
} namespace volume {
#include "volume.h"
} namespace tall_block {
#include "tall_block.h"
} namespace small_grid {
#include "small_grid.h"
} namespace deep {
#include "deep.h"
} namespace wide { // too large to run
#include "wide.h"
}
// clang-format on

static void try_launch(void (*launch)(float *), size_t count) {
    const size_t margin = 4096;
    std::vector<float> host(count + margin);
    float *data;
    cudaMalloc(&data, host.size() * sizeof(float));
    cudaMemset(data, 0, host.size() * sizeof(float));
    launch(data);
    cudaMemcpy(host.data(), data, host.size() * sizeof(float), cudaMemcpyDeviceToHost);
    bool right = cudaGetLastError() == cudaSuccess;
    for (size_t i = 0; i < host.size(); i++) right &= host[i] == (i < count);
    puts(right ? "right" : "wrong");
    cudaFree(data);
}

int main() {
    try_launch(row::launch, 100003);
    try_launch(image::launch, 333 * 77);
    try_launch(volume::launch, 19 * 33 * 21);
    try_launch(tall_block::launch, 5000);
    try_launch(small_grid::launch, 300 * 200);
    try_launch(deep::launch, 4200000);
}
