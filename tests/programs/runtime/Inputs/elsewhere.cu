// A second translation unit, whose private variable has the same name as the first's.
__device__ int elsewhere = 1;
__managed__ int managed_elsewhere;
static __device__ int private_name = 600;

__device__ int private_name_elsewhere() {
    return private_name++;
}
