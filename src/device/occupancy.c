// How many blocks an SM holds at once, which resources decide that, and the waves that follow.
#include "device/allocation.h"

static uint32_t allowed_by_threads(const struct heddle_limits *limits, uint64_t threads) {
    if (threads > limits->threads_per_block) return 0;
    return (uint32_t)(limits->threads_per_sm / round_up(threads, HEDDLE_WARP_SIZE));
}

static uint32_t allowed_by_registers(const struct heddle_limits *limits,
                                     const struct heddle_kernel *kernel, uint64_t threads) {
    if (kernel->registers == 0) return HEDDLE_UNLIMITED;
    if (kernel->registers > limits->registers_per_thread ||
        registers_charged(limits, kernel, threads) > limits->registers_per_block)
        return 0;
    // A warp's registers all come from one scheduler's part, so each part wastes its remainder.
    uint64_t part = limits->registers_per_sm / limits->schedulers;
    uint64_t warps = part / registers_of_warp(limits, kernel) * limits->schedulers;
    return (uint32_t)(warps / divide_up(threads, HEDDLE_WARP_SIZE));
}

// From 7.0 on, shared memory is carved out of the L1 cache in fixed steps: the first that meets
// the kernel's preference and holds one block.
static uint64_t shared_carved_out(const struct heddle_limits *limits,
                                  const struct heddle_kernel *kernel, uint64_t block_bytes) {
    static const uint32_t steps_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};
    if (!kernel->has_carveout || limits->major < 7) return limits->shared_per_sm;
    uint64_t preferred = (uint64_t)limits->shared_per_sm * kernel->carveout_percent / 100;
    uint64_t least = limits->major == 7 && limits->minor == 5 ? 32 * 1024 : 0;
    uint64_t wanted = max_u64(max_u64(preferred, least), block_bytes);
    for (size_t i = 0; i < COUNT_OF(steps_kib); i++)
        if (steps_kib[i] * 1024 >= wanted)
            return min_u64(steps_kib[i] * 1024, limits->shared_per_sm);
    return limits->shared_per_sm;
}

static uint32_t allowed_by_shared(const struct heddle_limits *limits,
                                  const struct heddle_kernel *kernel, uint64_t block_bytes) {
    if (shared_asked(kernel) > shared_permitted(limits, kernel)) return 0;
    if (block_bytes == 0) return HEDDLE_UNLIMITED;
    return (uint32_t)(shared_carved_out(limits, kernel, block_bytes) / block_bytes);
}

static uint32_t allowed_by_barriers(const struct heddle_limits *limits,
                                    const struct heddle_kernel *kernel) {
    if (limits->barriers_per_sm == 0 || kernel->barriers == 0) return HEDDLE_UNLIMITED;
    return limits->barriers_per_sm / kernel->barriers;
}

struct heddle_occupancy heddle_occupancy_of(const struct heddle_device *device,
                                            const struct heddle_kernel *kernel,
                                            uint64_t block_threads) {
    const struct heddle_limits *limits = &device->limits;
    if (block_threads == 0) return (struct heddle_occupancy){.limiters = 1U << HEDDLE_THREADS};
    uint64_t warps = divide_up(block_threads, HEDDLE_WARP_SIZE);
    uint64_t shared_units = divide_up(saturating_add(shared_asked(kernel), limits->shared_reserved),
                                      limits->shared_unit);
    uint64_t shared = saturating_multiply(shared_units, limits->shared_unit);
    struct heddle_occupancy result = {
        .blocks_per_sm = HEDDLE_UNLIMITED,
        .allowed[HEDDLE_THREADS] = allowed_by_threads(limits, block_threads),
        .allowed[HEDDLE_BLOCKS] = limits->blocks_per_sm,
        .allowed[HEDDLE_REGISTERS] = allowed_by_registers(limits, kernel, block_threads),
        .allowed[HEDDLE_SHARED_MEMORY] = allowed_by_shared(limits, kernel, shared),
        .allowed[HEDDLE_BARRIERS] = allowed_by_barriers(limits, kernel),
        .registers_per_block = saturating_multiply(registers_of_warp(limits, kernel), warps),
        .shared_per_block = shared,
    };
    for (int resource = 0; resource < HEDDLE_RESOURCE_COUNT; resource++)
        result.blocks_per_sm = (uint32_t)min_u64(result.blocks_per_sm, result.allowed[resource]);
    for (int resource = 0; resource < HEDDLE_RESOURCE_COUNT; resource++)
        if (result.allowed[resource] == result.blocks_per_sm) result.limiters |= 1U << resource;
    result.warps_per_sm = (uint32_t)(result.blocks_per_sm * warps);
    result.fraction = (double)result.warps_per_sm * HEDDLE_WARP_SIZE / limits->threads_per_sm;
    return result;
}

const char *heddle_resource_name(enum heddle_resource resource) {
    static const char *const names[HEDDLE_RESOURCE_COUNT] = {
        [HEDDLE_THREADS] = "threads",     [HEDDLE_BLOCKS] = "blocks",
        [HEDDLE_REGISTERS] = "registers", [HEDDLE_SHARED_MEMORY] = "shared-memory",
        [HEDDLE_BARRIERS] = "barriers",
    };
    return (size_t)resource < COUNT_OF(names) ? names[resource] : "unknown";
}

uint32_t heddle_fullest_block(const struct heddle_device *device,
                              const struct heddle_kernel *kernel) {
    uint32_t most = heddle_max_block_threads(device, kernel), best = 0, best_resident = 0;
    for (uint64_t warps = divide_up(most, HEDDLE_WARP_SIZE); warps > 0; warps--) {
        uint32_t threads = (uint32_t)min_u64(warps * HEDDLE_WARP_SIZE, most);
        uint32_t resident = heddle_occupancy_of(device, kernel, threads).blocks_per_sm * threads;
        if (resident > best_resident) {
            best = threads;
            best_resident = resident;
        }
    }
    return best;
}

bool heddle_spare_shared(const struct heddle_device *device, const struct heddle_kernel *kernel,
                         uint64_t block_threads, uint32_t blocks, uint64_t *bytes) {
    struct heddle_kernel trial = *kernel;
    trial.dynamic_shared = 0;
    if (blocks == 0 || heddle_occupancy_of(device, &trial, block_threads).blocks_per_sm < blocks)
        return false;
    uint64_t fits = 0, too_much = (uint64_t)device->limits.shared_per_sm + 1;
    while (too_much - fits > 1) {
        trial.dynamic_shared = (fits + too_much) / 2;
        if (heddle_occupancy_of(device, &trial, block_threads).blocks_per_sm >= blocks)
            fits = trial.dynamic_shared;
        else
            too_much = trial.dynamic_shared;
    }
    *bytes = fits;
    return true;
}

static struct heddle_waves waves_of(uint64_t per_wave, uint64_t blocks) {
    if (per_wave == 0 || blocks == 0) return (struct heddle_waves){0};
    uint64_t last = (blocks - 1) % per_wave + 1;
    return (struct heddle_waves){
        .blocks_per_wave = per_wave,
        .count = (double)blocks / (double)per_wave,
        .whole = divide_up(blocks, per_wave),
        .last_blocks = last,
        .last_fill = (double)last / (double)per_wave,
    };
}

struct heddle_waves heddle_waves_of(const struct heddle_device *device, uint32_t blocks_per_sm,
                                    uint64_t blocks) {
    return waves_of((uint64_t)blocks_per_sm * device->sm_count, blocks);
}

uint64_t heddle_active_clusters(const struct heddle_device *device, uint32_t blocks_per_sm,
                                uint32_t cluster_blocks) {
    enum { MOST_BLOCKS_PER_SM = 8, USUAL_GROUP = 16 };
    // Measured on an H200. Its other 8 SMs take clusters of two at most.
    static const uint8_t hopper[] = {18, 18, 16, 16, 16, 16, 16, 8};
    uint64_t each = min_u64(blocks_per_sm, MOST_BLOCKS_PER_SM), count = 0;
    if (device->limits.major < 9 || !cluster_blocks) return 0;
    if (cluster_blocks <= 2) return each * device->sm_count / cluster_blocks;
    bool is_measured = device->limits.major == 9 && device->sm_count == 132;
    for (uint64_t i = 0;
         i < (is_measured ? COUNT_OF(hopper) : divide_up(device->sm_count, USUAL_GROUP)); i++) {
        uint64_t group =
            is_measured ? hopper[i] : min_u64(USUAL_GROUP, device->sm_count - i * USUAL_GROUP);
        if (cluster_blocks <= group) count += each * group / cluster_blocks;
    }
    return count;
}

struct heddle_waves heddle_cluster_waves_of(const struct heddle_device *device,
                                            uint32_t blocks_per_sm, uint32_t cluster_blocks,
                                            uint64_t blocks) {
    return waves_of(heddle_active_clusters(device, blocks_per_sm, cluster_blocks) * cluster_blocks,
                    blocks);
}
