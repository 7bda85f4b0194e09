// Shows which lanes of a warp run each side of a branch.
//
//     heddle run examples/tutorial/branch.cu
#include "../check.h"

// __activemask has a bit for each lane that is running it together with this one.
__global__ void branch(unsigned *lanes) {
    if (threadIdx.x % 4 == 0)
        atomicOr(&lanes[0], __activemask());
    else
        atomicMax(&lanes[1], __activemask());
}

int main() {
    unsigned *lanes;
    CHECK(cudaMallocManaged(&lanes, 2 * sizeof *lanes));
    lanes[0] = lanes[1] = 0;
    branch<<<1, 32>>>(lanes);
    CHECK(cudaDeviceSynchronize());
    printf("if:   lanes %08x\nelse: lanes %08x\n", lanes[0], lanes[1]);
    CHECK(cudaFree(lanes));
}
