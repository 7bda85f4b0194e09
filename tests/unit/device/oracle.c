// Holds libheddle's occupancy to the toolkit's own calculator, over seeded random kernels.
#include "device/heddle.h"
#include "unit.h"

#include <cuda_occupancy.h>

enum { TRIALS_PER_CAPABILITY = 1000000 };

static uint32_t random_below(uint64_t *state, uint32_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) * bound >> 32);
}

// Mostly small, often on a rounding boundary, and sometimes past the limit.
static uint32_t random_amount(uint64_t *state, uint32_t most, uint32_t unit) {
    uint32_t amount = random_below(state, (most >> random_below(state, 4)) + 1);
    switch (random_below(state, 4)) {
    case 0: return 0;
    case 1: return amount / unit * unit + random_below(state, 2);
    default: return amount;
    }
}

static struct heddle_kernel random_kernel(uint64_t *state, const struct heddle_limits *limits) {
    struct heddle_kernel kernel = {0};
    // The calculator does not know that 3.0 stops at 63 registers, nor that 256 is one too many.
    kernel.registers = random_amount(state, limits->registers_per_thread - 1, 8);
    kernel.registers +=
        random_below(state, 50) ? 0 : limits->registers_per_thread - kernel.registers;
    kernel.static_shared = random_amount(state, limits->shared_per_block - 1, 128);
    kernel.dynamic_shared = random_amount(state, limits->shared_per_sm + 4096, 128);
    kernel.barriers = random_amount(state, 15, 1);
    kernel.has_dynamic_shared_limit = random_below(state, 2);
    kernel.dynamic_shared_limit = limits->shared_per_block_opt_in - kernel.static_shared;
    if (!random_below(state, 4))
        kernel.dynamic_shared_limit = random_below(state, kernel.dynamic_shared_limit + 1);
    kernel.has_carveout = !random_below(state, 4);
    kernel.carveout_percent = random_below(state, 101);
    return kernel;
}

struct oracle {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
};

static struct oracle oracle_for(const struct heddle_device *device,
                                const struct heddle_kernel *kernel) {
    const struct heddle_limits *limits = &device->limits;
    return (struct oracle){
        .device = {.computeMajor = limits->major,
                   .computeMinor = limits->minor,
                   .maxThreadsPerBlock = limits->threads_per_block,
                   .maxThreadsPerMultiprocessor = limits->threads_per_sm,
                   .regsPerBlock = limits->registers_per_block,
                   .regsPerMultiprocessor = limits->registers_per_sm,
                   .warpSize = HEDDLE_WARP_SIZE,
                   .sharedMemPerBlock = limits->shared_per_block,
                   .sharedMemPerMultiprocessor = limits->shared_per_sm,
                   .numSms = device->sm_count,
                   .sharedMemPerBlockOptin = limits->shared_per_block_opt_in,
                   .reservedSharedMemPerBlock = limits->shared_reserved},
        .kernel = {.maxThreadsPerBlock = kernel->max_threads ? kernel->max_threads : 1024,
                   .numRegs = kernel->registers,
                   .sharedSizeBytes = kernel->static_shared,
                   .shmemLimitConfig = kernel->has_dynamic_shared_limit ? FUNC_SHMEM_LIMIT_OPTIN
                                                                        : FUNC_SHMEM_LIMIT_DEFAULT,
                   .maxDynamicSharedSizeBytes = kernel->dynamic_shared_limit,
                   .numBlockBarriers = kernel->barriers},
        .state = {.carveoutConfig = kernel->has_carveout ? (int)kernel->carveout_percent
                                                         : SHAREDMEM_CARVEOUT_DEFAULT},
    };
}

static uint32_t allowance(int blocks) {
    return blocks == INT_MAX ? HEDDLE_UNLIMITED : (uint32_t)blocks;
}

static void compare_occupancy(const struct heddle_device *device,
                              const struct heddle_kernel *kernel, uint32_t threads) {
    struct oracle oracle = oracle_for(device, kernel);
    cudaOccResult theirs = {0};
    cudaOccError status = cudaOccMaxActiveBlocksPerMultiprocessor(
        &theirs, &oracle.device, &oracle.kernel, &oracle.state, threads, kernel->dynamic_shared);
    struct heddle_occupancy ours = heddle_occupancy_of(device, kernel, threads);
    if (status != CUDA_OCC_SUCCESS ||
        ours.blocks_per_sm != allowance(theirs.activeBlocksPerMultiprocessor) ||
        ours.allowed[HEDDLE_THREADS] != allowance(theirs.blockLimitWarps) ||
        ours.allowed[HEDDLE_BLOCKS] != allowance(theirs.blockLimitBlocks) ||
        ours.allowed[HEDDLE_REGISTERS] != allowance(theirs.blockLimitRegs) ||
        ours.allowed[HEDDLE_SHARED_MEMORY] != allowance(theirs.blockLimitSharedMem) ||
        ours.allowed[HEDDLE_BARRIERS] != allowance(theirs.blockLimitBarriers))
        fail_msg("%s, %u threads, %u registers, %zu + %zu bytes, %u barriers: %u blocks, not %d",
                 device->name, threads, kernel->registers, (size_t)kernel->static_shared,
                 (size_t)kernel->dynamic_shared, kernel->barriers, ours.blocks_per_sm,
                 theirs.activeBlocksPerMultiprocessor);
    // A launch is valid exactly when a block fits.
    if (heddle_validate(device, kernel, heddle_shape_make(1, 1, 1),
                        heddle_shape_make(threads, 1, 1), NULL) != (ours.blocks_per_sm > 0))
        fail_msg("%s, %u threads: validity and occupancy disagree", device->name, threads);
}

static void blocks_per_sm_match(void **unused) {
    (void)unused;
    uint64_t state = 1;
    unsigned capabilities = 0;
    struct heddle_device device;
    for (size_t i = 0; heddle_device_at(i, &device); i++) {
        for (int trial = 0; device.model && trial < TRIALS_PER_CAPABILITY; trial++) {
            struct heddle_kernel kernel = random_kernel(&state, &device.limits);
            compare_occupancy(&device, &kernel, 1 + random_below(&state, 1056 >> (trial % 3)));
        }
        capabilities += device.model != NULL;
    }
    assert_int_equal(capabilities, 25);
}

static void fullest_blocks_match(void **unused) {
    (void)unused;
    uint64_t state = 2;
    struct heddle_device device;
    for (size_t i = 0; heddle_device_at(i, &device); i++) {
        for (int trial = 0; trial < 1000; trial++) {
            struct heddle_kernel kernel = random_kernel(&state, &device.limits);
            kernel.max_threads = random_amount(&state, 1023, 32);
            struct oracle oracle = oracle_for(&device, &kernel);
            int grid = 0, block = 0;
            assert_int_equal(cudaOccMaxPotentialOccupancyBlockSize(&grid, &block, &oracle.device,
                                                                   &oracle.kernel, &oracle.state,
                                                                   NULL, kernel.dynamic_shared),
                             CUDA_OCC_SUCCESS);
            assert_int_equal(heddle_fullest_block(&device, &kernel), block);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_per_sm_match),
        cmocka_unit_test(fullest_blocks_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
