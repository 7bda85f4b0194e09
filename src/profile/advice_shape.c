// Advice on a launch's grid and block.
#include "profile/advice.h"

#include "support/units.h"

#include <math.h>

// Below this, few kernels keep enough requests in flight.
#define ENOUGH_OCCUPANCY 0.5
#define LEAST_GAIN 1.2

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

static void check_grid(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    uint32_t sm_count = assessment->device->sm_count;
    if (assessment->grid_blocks >= sm_count) return;
    // No thread can be given less than a few dozen instructions.
    enum { SHORTEST_PATH = 24 };
    double factor =
        fmin((double)assessment->waves.blocks_per_wave / (double)assessment->grid_blocks,
             assessment->launch.work.longest_path / SHORTEST_PATH);
    struct cost_launch spread = launch_spread(&assessment->launch, fmax(factor, 1));
    double gain = gain_of(assessment, &spread).now;
    if (gain < 1.5 || (2 * assessment->grid_blocks > sm_count && gain < 2.25)) return;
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
    uint64_t sm_count = assessment->device->sm_count, left = assessment->grid_blocks % sm_count;
    if (assessment->grid_blocks < sm_count || !left || 2 * left > sm_count) return;
    struct cost_launch spread = launch_spread(&assessment->launch, 8);
    double gain = gain_of(assessment, &spread).now;
    // Smaller blocks have other gains, which are not the tail's.
    gain = fmin(gain, (double)round_up(assessment->grid_blocks, sm_count) /
                          (double)assessment->grid_blocks);
    if (gain < LEAST_GAIN) return;
    give(adviser, "tail", gain,
         waves->whole < 2
             ? SAY("%s of the %s SMs get one block more than the rest, which wait for them",
                   units_count(left).text, units_count(sm_count).text)
             : SAY("the last of %s holds only %s of %s blocks, so most SMs wait for it",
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
    struct cost_launch regrouped = launch_regrouped(&assessment->launch, 256);
    double gain = gain_of(assessment, &regrouped).now;
    if (gain < 0.99) return false; // fewer blocks would leave SMs idle
    gain = fmax(gain, 1);
    if (4 * threads <= 3 * lanes) {
        give(adviser, "partial-warp", gain,
             SAY("a block of %s leaves %u of its warps' %u lanes idle",
                 units_of(threads, "thread").text, (unsigned)(lanes - threads), (unsigned)lanes),
             "make the block a multiple of 32 threads, such as 256");
        return true;
    }
    if (assessment->occupancy.limiters != 1U << HEDDLE_BLOCKS ||
        assessment->occupancy.fraction > ENOUGH_OCCUPANCY)
        return false;
    give(adviser, "small-block", gain,
         SAY("blocks of %s hold occupancy to %.0f%%, as an SM takes only %u blocks",
             units_of(threads, "thread").text, 100 * assessment->occupancy.fraction,
             assessment->occupancy.blocks_per_sm),
         "use blocks of 128 or 256 threads");
    return true;
}

uint32_t advice_fuller_blocks(const struct heddle_occupancy *occupancy) {
    if (!occupancy->blocks_per_sm || occupancy->fraction > 0.34) return 0;
    double blocks = ceil(occupancy->blocks_per_sm * ENOUGH_OCCUPANCY / occupancy->fraction);
    return (uint32_t)min_u64((uint64_t)blocks, min_u64(occupancy->allowed[HEDDLE_BLOCKS],
                                                       occupancy->allowed[HEDDLE_THREADS]));
}

static void check_shared(struct adviser *adviser, uint32_t blocks) {
    const struct assessment *assessment = adviser->assessment;
    struct cost_launch leaner = assessment->launch;
    uint64_t bytes = leaner.kernel.static_shared + leaner.kernel.dynamic_shared;
    leaner.kernel.dynamic_shared = 0;
    if (!heddle_spare_shared(assessment->device, &(struct heddle_kernel){0},
                             assessment->block_threads, blocks, &leaner.kernel.static_shared))
        return;
    double gain = gain_of(assessment, &leaner).now;
    if (gain < LEAST_GAIN) return;
    give(adviser, "low-occupancy", gain,
         SAY("%s of shared memory a block holds occupancy to %.0f%%",
             units_bytes((double)bytes).text, 100 * assessment->occupancy.fraction),
         SAY("%s would let %u blocks share an SM; or put more threads in each block",
             units_bytes((double)leaner.kernel.static_shared).text, blocks));
}

static void check_registers(struct adviser *adviser, uint32_t blocks) {
    const struct assessment *assessment = adviser->assessment;
    const struct launch_profile *profile = assessment->profile;
    if (!profile->leaner.kernel.registers) return;
    struct cost_launch leaner = assessment->launch;
    leaner.kernel.registers = profile->leaner.kernel.registers;
    leaner.local_bytes = profile->leaner.local_bytes;
    leaner.work.spills = profile->leaner_spills / (double)profile->count;
    double gain = gain_of(assessment, &leaner).now;
    if (gain < LEAST_GAIN) return;
    bool spills = leaner.local_bytes > profile->resources.local_bytes;
    give(adviser, "low-occupancy", gain,
         SAY("%u registers a thread hold occupancy to %.0f%%", profile->resources.kernel.registers,
             100 * assessment->occupancy.fraction),
         SAY("__launch_bounds__(%u, %u) would let %u blocks share an SM: ptxas then takes %u "
             "registers, and spills %s",
             (unsigned)assessment->block_threads, blocks, blocks, leaner.kernel.registers,
             spills ? "only where this launch seldom goes" : "nothing"));
}

static void check_occupancy(struct adviser *adviser) {
    const struct heddle_occupancy *occupancy = &adviser->assessment->occupancy;
    uint32_t blocks = advice_fuller_blocks(occupancy);
    if (blocks)
        (occupancy->limiters & 1U << HEDDLE_SHARED_MEMORY ? check_shared : check_registers)(adviser,
                                                                                            blocks);
}

// Spills that ptxas was driven to, by launch bounds or by -maxrregcount.
static void check_spills(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    struct cost_launch roomy = assessment->launch;
    if (roomy.work.spills <= 0 || !roomy.local_bytes) return;
    roomy.kernel.registers = (uint32_t)min_u64(roomy.kernel.registers + roomy.local_bytes / 4,
                                               assessment->device->limits.registers_per_thread);
    roomy.local_bytes = 0;
    roomy.work.spills = 0;
    if (!heddle_occupancy_of(assessment->device, &roomy.kernel, roomy.block_threads)
             .blocks_per_sm ||
        roomy.kernel.registers == assessment->launch.kernel.registers)
        return;
    double gain = gain_of(assessment, &roomy).now;
    if (gain < LEAST_GAIN) return;
    give(adviser, "spills", gain,
         SAY("%u registers are too few: ptxas keeps %s a thread in local memory",
             assessment->launch.kernel.registers, units_bytes(assessment->launch.local_bytes).text),
         "ask for fewer blocks an SM in __launch_bounds__, or drop -maxrregcount");
}

void advise_on_shape(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list) {
    struct adviser adviser = {arena, assessment, list};
    check_grid(&adviser);
    check_tail(&adviser);
    check_spills(&adviser);
    if (!check_block(&adviser)) check_occupancy(&adviser);
}
