#include "profile/assessment.h"

#include "device/cost.h"

#include <math.h>

// Rules of thumb, in cycles of one SM: for a sector, wavefront or address, and for a collision.
// Loads are cheap because the first cache serves many; every store travels on to the second.
static const struct {
    double unit, collision;
} prices[TRAFFIC_COUNT] = {
    [GLOBAL_LOAD] = {0.5, 0},   [GLOBAL_STORE] = {2, 0},   [GLOBAL_ATOMIC] = {4, 32},
    [SHARED_LOAD] = {1, 0},     [SHARED_STORE] = {1, 0},   [SHARED_ATOMIC] = {2, 1},
    [LOCAL_LOAD] = {0.5, 0},    [LOCAL_STORE] = {1, 0},    [CONSTANT_LOAD] = {0.5, 0},
    [TEXTURE_FETCH] = {0.5, 0}, [SURFACE_LOAD] = {0.5, 0}, [SURFACE_STORE] = {2, 0},
};

// Copies that take this many times as long as the kernels leave little for a GPU to gain.
enum { DOMINANT_COPY_FACTOR = 5 };

static double sm_cycles_a_second(const struct heddle_device *device) {
    return 1e3 * device->clock_khz * device->sm_count;
}

// Texels are taken to fill their sectors and cache lines.
static void add_texels(struct traffic_counts *sum, struct traffic_counts texels) {
    texels.units = texels.ideal = divide_up(texels.bytes, SECTOR_BYTES);
    texels.lines = divide_up(texels.bytes, CACHE_LINE_BYTES);
    traffic_counts_add(sum, &texels);
}

static struct traffic_counts all_global(const struct counters *counters) {
    struct traffic_counts sum = counters_global(counters);
    traffic_counts_add(&sum, &counters->traffic[GLOBAL_ATOMIC]);
    for (enum traffic traffic = TEXTURE_FETCH; traffic < TRAFFIC_COUNT; traffic++)
        add_texels(&sum, counters->traffic[traffic]);
    return sum;
}

static struct roofline roofline_of(const struct heddle_device *device,
                                   const struct launch_profile *profile) {
    const struct work_counts *work = &profile->total.work;
    double lane_peak = 2 * sm_cycles_a_second(device); // a fused multiply-add counts twice
    double single_peak = lane_peak * device->limits.fp32_lanes;
    struct roofline choices[] = {
        {.precision = "single", .operations = work->float_operations, .peak = single_peak},
        {.precision = "double",
         .operations = work->double_operations,
         .peak = lane_peak * device->limits.fp64_lanes},
        {.precision = "half", .operations = work->half_operations, .peak = 2 * single_peak},
        {.precision = "tensor",
         .operations = work->tensor_operations,
         .peak = sm_cycles_a_second(device) * fmax(cost_tensor_rate(&device->limits), 1)},
    };
    struct roofline roofline = choices[0];
    for (size_t i = 1; i < COUNT_OF(choices); i++)
        if (choices[i].operations / choices[i].peak > roofline.operations / roofline.peak)
            roofline = choices[i];

    roofline.ridge = roofline.peak / device->bandwidth;
    roofline.attainable = roofline.operations ? roofline.peak : 0;
    if (!profile->footprint) return roofline;
    roofline.intensity = roofline.operations / profile->footprint;
    roofline.uncached_intensity =
        roofline.operations / SECTOR_BYTES / max_u64(all_global(&profile->total).units, 1);
    roofline.attainable = fmin(roofline.peak, roofline.intensity * device->bandwidth);
    roofline.memory_bound = roofline.intensity < roofline.ridge;
    return roofline;
}

static void estimate_time(struct assessment *assessment) {
    const struct launch_profile *profile = assessment->profile;
    assessment->launch = (struct cost_launch){.kernel = profile->resources.kernel,
                                              .local_bytes = profile->resources.local_bytes,
                                              .blocks = assessment->grid_blocks,
                                              .block_threads = assessment->block_threads};
    cost_work_add(&assessment->launch.work, &profile->work, 1.0 / profile->count);
    assessment->estimate = cost_estimate_of(assessment->device, &assessment->launch);
    assessment->seconds = assessment->estimate.us / 1e6;
    assessment->roofline.achieved =
        assessment->roofline.operations / profile->count / assessment->seconds;
}

static void price_memory(struct assessment *assessment) {
    const struct launch_profile *profile = assessment->profile;
    double byte_price = sm_cycles_a_second(assessment->device) / assessment->device->bandwidth;
    struct traffic_counts global = all_global(&profile->total);
    if (global.units) assessment->memory_price = byte_price * profile->footprint / global.units;
}

struct assessment assess_launch(const struct heddle_device *device,
                                const struct launch_profile *profile) {
    struct assessment assessment = {.device = device,
                                    .profile = profile,
                                    .block_threads = extent_count(profile->block),
                                    .grid_blocks = extent_count(profile->grid),
                                    .roofline = roofline_of(device, profile)};
    assessment.occupancy =
        heddle_occupancy_of(device, &profile->resources.kernel, assessment.block_threads);
    assessment.waves =
        heddle_waves_of(device, assessment.occupancy.blocks_per_sm, assessment.grid_blocks);
    estimate_time(&assessment);
    price_memory(&assessment);
    assessment.cost = assessment_cost(&assessment, &profile->total);
    return assessment;
}

static double traffic_cost(const struct assessment *assessment, enum traffic traffic,
                           const struct traffic_counts *counts) {
    if (traffic_is_local(traffic)) {
        // Without a stack frame, ptxas has found registers for what the PTX keeps in local memory.
        bool kept = assessment->profile->resources.local_bytes != 0;
        return kept ? prices[traffic].unit * counts->bytes / SECTOR_BYTES : 0;
    }
    if (traffic_is_of_texels(traffic))
        return (prices[traffic].unit + assessment->memory_price) * counts->bytes / SECTOR_BYTES;
    double unit =
        prices[traffic].unit + (traffic_is_global(traffic) ? assessment->memory_price : 0);
    return unit * counts->units + prices[traffic].collision * counts->collisions;
}

double assessment_cost(const struct assessment *assessment, const struct counters *counters) {
    const struct heddle_limits *limits = &assessment->device->limits;
    double cost = (double)counters->work.instructions / limits->schedulers +
                  counters->work.double_operations / 2.0 / limits->fp64_lanes +
                  counters->work.tensor_operations / fmax(cost_tensor_rate(limits), 1);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        cost += traffic_cost(assessment, traffic, &counters->traffic[traffic]);
    return cost;
}

static double copy_seconds(const struct heddle_device *device, enum copy_direction direction,
                           const struct copy_counts *copies) {
    if (!copies->count) return 0;
    if (direction == COPY_ON_DEVICE) return 2.0 * copies->bytes / device->bandwidth;
    uint64_t each = copies->bytes / copies->count;
    bool to_device = direction == COPY_TO_DEVICE;
    return (copies->pinned * cost_copy_us(device, each, to_device, true) +
            (copies->count - copies->pinned) * cost_copy_us(device, each, to_device, false)) /
           1e6;
}

struct balance assess_program(const struct heddle_device *device,
                              const struct program_profile *program) {
    struct balance balance = {0};
    for (enum copy_direction way = 0; way < COPY_DIRECTION_COUNT; way++)
        balance.copy_seconds[way] = copy_seconds(device, way, &program->copies[way]);
    balance.transfer_seconds =
        balance.copy_seconds[COPY_TO_DEVICE] + balance.copy_seconds[COPY_TO_HOST];
    FOR_EACH_ITEM (item, &program->launches) {
        const struct launch_profile *profile = *item;
        balance.kernel_seconds += profile->count * assess_launch(device, profile).seconds;
        balance.operations += counters_operations(&profile->total);
        balance.bytes_used += all_global(&profile->total).bytes;
    }
    balance.copies_dominate =
        program->profiled && !program->passed_over &&
        balance.transfer_seconds > DOMINANT_COPY_FACTOR * balance.kernel_seconds;
    return balance;
}
