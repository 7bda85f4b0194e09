// Shows which lanes of a warp run each side of a branch.
//
//     heddle run examples/tutorial/branch.cu
#include "../check.h"

__global__ void branch() {
    if (threadIdx.x % 4 == 0) {
        unsigned lanes = __activemask(); // one bit for each lane that is here with this one
        if (threadIdx.x == 0) printf("if:   lanes %08x\n", lanes);
    } else {
        __nanosleep(1); // any work will do, so long as the two sides differ
        unsigned lanes = __activemask();
        if (threadIdx.x == 1) printf("else: lanes %08x\n", lanes);
    }
}

int main() {
    branch<<<1, 32>>>();
    CHECK(cudaDeviceSynchronize());
}
