// Advice on a launch's grid and block.
#include "profile/advice.h"

#include "support/units.h"

#include <math.h>

// Below this, few kernels keep enough requests in flight.
#define ENOUGH_OCCUPANCY 0.5

struct adviser {
    struct arena *arena;
    const struct assessment *assessment;
    struct advice_list *list;
};

#define SAY(...) arena_format(adviser->arena, __VA_ARGS__)

static void give(struct adviser *adviser, const char *kind, double gain, const char *message,
                 const char *help) {
    LIST_PUSH(adviser->arena, adviser->list, (struct advice){kind, NULL, gain, message, help});
}

// If the device is busy for only this part of the launch. The time to launch stays as it is.
static double gain_from_filling(const struct assessment *assessment, double busy) {
    double running = fmax(assessment->seconds - assessment->fixed_seconds, 0);
    return assessment->seconds /
           (assessment->fixed_seconds + fmax(running * busy, assessment->queue_seconds));
}

static void check_grid(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    uint32_t sm_count = assessment->device->sm_count;
    double gain = gain_from_filling(assessment, (double)assessment->grid_blocks / sm_count);
    if (gain < 2.25) return;
    give(adviser, "small-grid", gain,
         SAY("a grid of %s leaves %u of the %u SMs idle",
             units_of(assessment->grid_blocks, "block").text,
             sm_count - (unsigned)assessment->grid_blocks, sm_count),
         SAY("give each thread less to do, and launch %s or more",
             units_of(max_u64(assessment->waves.blocks_per_wave, sm_count), "block").text));
}

// With many blocks to an SM, those of the last wave run faster for having it to themselves.
static void check_tail(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    const struct heddle_waves *waves = &assessment->waves;
    if (waves->whole < 2 || 2 * waves->last_blocks > assessment->device->sm_count) return;
    double last_wave = fmin(1, 2.0 / assessment->occupancy.blocks_per_sm);
    double gain = gain_from_filling(assessment, waves->count / (waves->whole - 1 + last_wave));
    if (gain < 1.2) return;
    give(adviser, "tail", gain,
         SAY("the last of %s holds only %s of %s blocks, so most SMs wait for it",
             units_of(waves->whole, "wave").text, units_count(waves->last_blocks).text,
             units_count(waves->blocks_per_wave).text),
         SAY("launch a multiple of %s blocks with a grid-stride loop, or many smaller blocks",
             units_count(waves->blocks_per_wave).text));
}

// True if the block's size is the trouble.
static bool check_block(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    uint64_t threads = assessment->block_threads, lanes = round_up(threads, WARP_SIZE);
    if (assessment->grid_blocks == 1) return false;
    if (4 * threads <= 3 * lanes) {
        give(adviser, "partial-warp", (double)lanes / threads,
             SAY("a block of %s leaves %u of its warps' %u lanes idle",
                 units_of(threads, "thread").text, (unsigned)(lanes - threads), (unsigned)lanes),
             "make the block a multiple of 32 threads, such as 256");
        return true;
    }
    if (assessment->occupancy.limiters != 1U << HEDDLE_BLOCKS ||
        assessment->occupancy.fraction > ENOUGH_OCCUPANCY)
        return false;
    give(adviser, "small-block", sqrt(1 / assessment->occupancy.fraction),
         SAY("blocks of %s hold occupancy to %.0f%%, as an SM takes only %u blocks",
             units_of(threads, "thread").text, 100 * assessment->occupancy.fraction,
             assessment->occupancy.blocks_per_sm),
         "use blocks of 128 or 256 threads");
    return true;
}

static const char *register_remedy(struct adviser *adviser, uint32_t blocks) {
    const struct assessment *assessment = adviser->assessment;
    struct heddle_kernel leaner = {.registers = assessment->profile->resources.kernel.registers};
    while (
        leaner.registers > 1 &&
        heddle_occupancy_of(assessment->device, &leaner, assessment->block_threads).blocks_per_sm <
            blocks)
        leaner.registers--;
    return SAY("%u registers would let %u blocks share an SM: try __launch_bounds__(%u, %u), and "
               "keep it if it measures faster",
               leaner.registers, blocks, (unsigned)assessment->block_threads, blocks);
}

static const char *shared_remedy(struct adviser *adviser, uint32_t blocks) {
    const struct assessment *assessment = adviser->assessment;
    uint64_t bytes;
    if (!heddle_spare_shared(assessment->device, &(struct heddle_kernel){0},
                             assessment->block_threads, blocks, &bytes))
        return "use less shared memory for each thread";
    return SAY("%s would let %u blocks share an SM; or put more threads in each block",
               units_bytes((double)bytes).text, blocks);
}

static void check_occupancy(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    const struct heddle_occupancy *occupancy = &assessment->occupancy;
    const struct kernel_resources *resources = &assessment->profile->resources;
    if (!occupancy->blocks_per_sm || occupancy->fraction > 0.34 || assessment->grid_blocks == 1)
        return;
    double gain = sqrt(ENOUGH_OCCUPANCY / occupancy->fraction);
    uint32_t blocks =
        (uint32_t)ceil(occupancy->blocks_per_sm * ENOUGH_OCCUPANCY / occupancy->fraction);
    blocks = (uint32_t)min_u64(
        blocks, min_u64(occupancy->allowed[HEDDLE_BLOCKS], occupancy->allowed[HEDDLE_THREADS]));
    if (occupancy->limiters & 1U << HEDDLE_SHARED_MEMORY)
        give(adviser, "low-occupancy", gain,
             SAY("%s of shared memory a block holds occupancy to %.0f%%",
                 units_bytes(
                     (double)(resources->kernel.static_shared + resources->kernel.dynamic_shared))
                     .text,
                 100 * occupancy->fraction),
             shared_remedy(adviser, blocks));
    else if (occupancy->limiters & 1U << HEDDLE_REGISTERS &&
             resources->origin != RESOURCES_ESTIMATE)
        give(adviser, "low-occupancy", gain,
             SAY("%u registers a thread hold occupancy to %.0f%%", resources->kernel.registers,
                 100 * occupancy->fraction),
             register_remedy(adviser, blocks));
}

void advise_on_shape(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list) {
    struct adviser adviser = {arena, assessment, list};
    check_grid(&adviser);
    check_tail(&adviser);
    if (!check_block(&adviser)) check_occupancy(&adviser);
}
