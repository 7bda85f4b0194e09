// Each unit of a GPU sets a floor under a launch's time, and the highest floors decide it.
#include "device/cost.h"

#include "support/base.h"

#include <math.h>
#include <string.h>

const struct cost_constants cost_fitted = {
#define CONSTANT(name, value) .name = (value),
#include "device/cost_constants.def"
#undef CONSTANT
};

void cost_work_add(struct cost_work *sum, const struct cost_work *work, double weight) {
    double sums[COST_WORK_FIELDS], terms[COST_WORK_FIELDS];
    memcpy(sums, sum, sizeof sums);
    memcpy(terms, work, sizeof terms);
    for (size_t i = 0; i < COST_WORK_FIELDS; i++) sums[i] += weight * terms[i];
    memcpy(sum, sums, sizeof sums);
}

void cost_work_keep_bytes(struct cost_work *work, const struct cost_work *original) {
    work->read_bytes = original->read_bytes;
    work->written_bytes = original->written_bytes;
    work->distinct_bytes = original->distinct_bytes;
}

struct cost_work cost_work_of_copying(struct heddle_shape size, struct heddle_shape block) {
    const double instructions = 16, chain_cycles = 80;
    struct heddle_warp_layout layout = heddle_warp_layout_of(size, block, sizeof(float));
    double blocks = (double)heddle_shape_count(heddle_grid_for(size, block));
    double warps = blocks * layout.warps, bytes = (double)heddle_shape_count(size) * sizeof(float);
    double lines = warps * layout.lines, sectors = warps * layout.sectors;
    return (struct cost_work){
        .issues = warps * instructions,
        .load_requests = warps,
        .load_lines = lines,
        .load_sectors = sectors,
        .fetched_lines = lines,
        .fetched_sectors = sectors,
        .store_requests = warps,
        .store_lines = lines,
        .store_sectors = sectors,
        .read_bytes = bytes,
        .written_bytes = bytes,
        .distinct_bytes = 2 * bytes,
        .path_instructions = blocks * instructions,
        .chain_cycles = blocks * chain_cycles,
        .chain_misses = blocks,
    };
}

double cost_tensor_rate(const struct heddle_limits *limits) {
    if (limits->major == 9 || limits->major == 10) return 4096;
    return limits->major < 7 ? 0 : limits->major == 8 && limits->minor == 0 ? 2048 : 1024;
}

// A launch on a device, and what follows from the two.
struct model {
    const struct cost_constants *k;
    const struct heddle_device *device;
    const struct cost_launch *launch;
    const struct cost_work *work;
    double blocks, block_warps;
    double resident;      // blocks that share an SM
    double busiest_share; // of the work, on the SM that has most
    double spills;
    double lost_lines, lost_sectors; // read again after the L1 cache has dropped them
    double local_misses;             // the share of local memory that it does not hold
    double l2_misses;                // the same for the L2 cache and global memory
};

// The share of a working set that a cache does not hold.
static double overflow(double demand, double capacity, double sharpness) {
    return demand > 0 ? 1 / (1 + pow(capacity / demand, sharpness)) : 0;
}

// Shared memory is carved out of the L1 cache, which is about 28 KiB more than it can have.
static double l1_bytes(const struct model *model) {
    const struct heddle_kernel *kernel = &model->launch->kernel;
    double all = model->device->limits.shared_per_sm + 28 * 1024;
    double carved = model->resident * (double)(kernel->static_shared + kernel->dynamic_shared);
    return model->k->l1_held_share * fmax(all - carved, all / 10);
}

// A line is lost if the resident blocks fetch a cache's worth of others before it is read again.
static void follow_caches(struct model *model) {
    const struct cost_constants *k = model->k;
    const struct cost_work *work = model->work;
    double capacity = l1_bytes(model), block_bytes = HEDDLE_LINE_BYTES * work->fetched_lines;
    double path = fmax(work->path_instructions, 1);
    for (int distance = 0; distance < COST_DISTANCES; distance++) {
        double passed = block_bytes * fmin(ldexp(1, distance) / path, 1 / model->blocks);
        model->lost_lines += work->rereads[distance] *
                             overflow(model->resident * passed, capacity, k->l1_miss_sharpness);
    }
    double local =
        model->resident * model->block_warps * HEDDLE_WARP_SIZE * model->launch->local_bytes;
    model->local_misses = overflow(local, capacity, k->l1_miss_sharpness);
    model->lost_sectors =
        k->reread_sectors * model->lost_lines * work->load_sectors / fmax(work->load_lines, 1);
    // What fits is taken to be there already, from the copy or the launch before.
    model->l2_misses =
        overflow(work->distinct_bytes, k->l2_held_share * (double)model->device->l2_bytes,
                 k->l2_miss_sharpness);
}

static void find_arithmetic_floors(const struct model *model, double cycles[LIMIT_COUNT]) {
    const struct cost_constants *k = model->k;
    const struct cost_work *work = model->work;
    const struct heddle_limits *limits = &model->device->limits;
    // Each scheduler has its own part of every pipe, and each warp stays with one scheduler.
    double warps = model->resident * model->block_warps;
    double share =
        model->busiest_share * ceil(warps / limits->schedulers) * limits->schedulers / warps;
    double lanes = share * HEDDLE_WARP_SIZE;
    cycles[LIMIT_ISSUE] =
        k->issue *
        fmax(share * (work->issues + k->issue_of_spill * model->spills) / limits->schedulers,
             lanes * work->floats / limits->fp32_lanes);
    cycles[LIMIT_INTEGER] = k->integer * lanes * work->integers / 64;
    cycles[LIMIT_DOUBLE] = k->double_precision * lanes * work->doubles / limits->fp64_lanes;
    cycles[LIMIT_SPECIAL] = k->special * lanes * work->specials / 16;
    cycles[LIMIT_TENSOR] = k->tensor * share * work->tensor / fmax(cost_tensor_rate(limits), 1);
}

static double l1_cycles(const struct model *model) {
    const struct cost_constants *k = model->k;
    const struct cost_work *work = model->work;
    return k->l1_load_request * work->load_requests + k->l1_load_line * work->load_lines +
           k->l1_load_sector * work->load_sectors + k->l1_store_request * work->store_requests +
           k->l1_store_line * work->store_lines +
           k->l1_local_store * (work->local_stores + model->spills) +
           k->l1_texture * work->texture_requests + k->l1_shared_request * work->shared_requests +
           k->l1_wavefront * work->shared_wavefronts + k->l1_shuffle * work->shuffles +
           k->l1_atomic_pass * work->shared_atomic_passes + k->l1_retry * work->shared_retries;
}

// Each SM's link to the L2 cache has its limit, and so has the cache as a whole.
static double l2_cycles(const struct model *model) {
    const struct cost_constants *k = model->k;
    const struct cost_work *work = model->work;
    enum { LINE_SECTORS = HEDDLE_LINE_BYTES / HEDDLE_SECTOR_BYTES };
    double local = (k->local_write + k->local_miss * model->local_misses) *
                   (work->local_stores + model->spills / 2);
    double lines = work->fetched_lines + model->lost_lines + local;
    double sectors = work->fetched_sectors + model->lost_sectors + LINE_SECTORS * local;
    double link = k->link_line * lines + k->link_sector * sectors +
                  k->link_store_line * work->store_lines +
                  k->link_store_sector * work->store_sectors;
    double cache = k->l2_line * lines + k->l2_sector * sectors +
                   k->l2_store_line * work->store_lines + k->l2_store_sector * work->store_sectors;
    return fmax(fmax(model->busiest_share * link, cache / model->device->sm_count),
                k->crowded_store * work->crowded_stores);
}

static double refetched_bytes(const struct model *model) {
    double fetched = HEDDLE_SECTOR_BYTES * model->work->fetched_sectors;
    return model->k->memory_refetch * fmax(fetched - model->work->read_bytes, 0);
}

static double memory_cycles(const struct model *model) {
    const struct cost_constants *k = model->k;
    double bytes = k->memory_read * (model->work->read_bytes + refetched_bytes(model)) +
                   k->memory_write * model->work->written_bytes;
    return model->l2_misses * bytes / (double)model->device->bandwidth * model->device->clock_khz *
           1e3;
}

// A wave lasts as long as a block would with the SM to itself. A block keeps its place until its
// last warp is done, which wastes more of an SM that holds few.
static double latency_cycles(const struct model *model) {
    const struct cost_constants *k = model->k;
    const struct cost_work *work = model->work;
    double fetched_bytes = fmax(HEDDLE_SECTOR_BYTES * work->fetched_sectors, 1);
    double lines_a_miss = work->fetched_lines / fmax(work->chain_misses, 1);
    double miss = k->l2_miss + k->miss_per_line * log2(1 + lines_a_miss) +
                  k->memory_miss * model->l2_misses * fmin(work->read_bytes / fetched_bytes, 1);
    double hit = k->hit + k->reread_miss * model->lost_lines / fmax(work->load_lines, 1);
    double waits =
        k->chain * work->chain_cycles + miss * work->chain_misses + hit * work->chain_hits +
        k->path * work->path_instructions +
        (k->barrier * work->barriers + k->spill_wait * model->spills) / model->block_warps;
    double waves = fmax(1, model->blocks / (model->device->sm_count * model->resident));
    double all = waves * (k->block_start + waits / model->blocks) *
                 (1 + k->held_place * (1 - 1 / waves) / model->resident);
    return fmax(all,
                k->longest_block * waits * work->longest_path / fmax(work->path_instructions, 1));
}

static struct model model_of(const struct cost_constants *k, const struct heddle_device *device,
                             const struct cost_launch *launch) {
    double blocks = (double)max_u64(launch->blocks, 1), most = ceil(blocks / device->sm_count);
    double room = heddle_occupancy_of(device, &launch->kernel, launch->block_threads).blocks_per_sm;
    struct model model = {
        .k = k,
        .device = device,
        .launch = launch,
        .work = &launch->work,
        .blocks = blocks,
        .block_warps = (double)max_u64(divide_up(launch->block_threads, HEDDLE_WARP_SIZE), 1),
        .resident = fmin(fmax(room, 1), most),
        .spills = k->spill_share * launch->work.spills};
    model.busiest_share = most / blocks * (1 + k->lone_block_excess / model.resident);
    follow_caches(&model);
    return model;
}

struct cost_estimate cost_estimate_with(const struct cost_constants *k,
                                        const struct heddle_device *device,
                                        const struct cost_launch *launch) {
    const struct model model = model_of(k, device, launch);
    const struct cost_work *work = model.work;
    double cycles[LIMIT_COUNT] = {
        [LIMIT_L1] = model.busiest_share * l1_cycles(&model),
        [LIMIT_CONSTANT] = model.busiest_share * (k->constant_address * work->constant_addresses +
                                                  k->constant_miss * work->constant_misses),
        [LIMIT_L2] = l2_cycles(&model),
        [LIMIT_MEMORY] = memory_cycles(&model),
        [LIMIT_ATOMICS] =
            fmax(fmax(k->atomic_turn * work->atomic_queue + k->float_turn * work->float_queue,
                      k->crowded_atomic * work->crowded_atomics +
                          k->crowded_pass * work->crowded_passes),
                 model.busiest_share * (k->atomic_sector * work->atomic_sectors +
                                        k->atomic_line * work->atomic_lines)),
        [LIMIT_LATENCY] = latency_cycles(&model),
        [LIMIT_DISPATCH] =
            model.blocks *
            fmax(k->dispatch_block, k->dispatch_warp * model.block_warps * model.busiest_share),
    };
    find_arithmetic_floors(&model, cycles);

    // Floors of like height add up somewhat. Units overlap better where more blocks share an SM.
    double sharpness = k->sharpness + k->sharpness_per_doubling * log2(model.resident), sum = 0;
    struct cost_estimate estimate = {
        .floors_us[LIMIT_LAUNCH] = k->launch_us,
        .binding = LIMIT_LAUNCH,
        .memory_bytes =
            model.l2_misses * (work->read_bytes + refetched_bytes(&model) + work->written_bytes)};
    for (enum cost_limit limit = 0; limit < LIMIT_LAUNCH; limit++) {
        double us = estimate.floors_us[limit] = cycles[limit] / device->clock_khz * 1e3;
        if (us > estimate.floors_us[estimate.binding]) estimate.binding = limit;
        if (limit != LIMIT_DISPATCH && us > 0) sum += pow(us, sharpness);
    }
    double us = fmax(pow(sum, 1 / sharpness), estimate.floors_us[LIMIT_DISPATCH]);
    // A last wave that is far from full still lasts as long as one block does.
    double waves = model.blocks / (device->sm_count * model.resident);
    double tail = (estimate.floors_us[LIMIT_LATENCY] - (waves + 1 - ceil(waves)) * us) / waves;
    estimate.us = k->launch_us + us + (waves > 1 ? k->tail * fmax(tail, 0) : 0);
    return estimate;
}

// Measured on an H200, whose link is PCIe 5. Each earlier generation has half the rate.
double cost_copy_us(const struct heddle_device *device, uint64_t bytes, bool to_device,
                    bool pinned) {
    const double fixed_us = 12;
    uint32_t major = device->limits.major;
    double bytes_a_us = 55e3 / (major >= 9 ? 1 : major == 8 ? 2 : 4);
    // The driver stages pageable memory through a buffer of its own.
    if (!pinned) bytes_a_us = fmin(bytes_a_us, to_device ? 8.7e3 : 14.8e3);
    return fixed_us + (double)bytes / bytes_a_us;
}
