// Chooses between the two tiers for a launch that nothing watches.
//
// A short kernel gets the fast tier at once, for its first few block shapes. Otherwise the fast
// tier has to earn its compilation: the kernel runs in the general tier until the time that it has
// spent there, or that a launch is going to take, would repay compiling within a few runs of the
// program.
#include "engine/run/job.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORT_KERNEL = 400, // PTX instructions
    FREE_SHAPES = 2,
    NARROWEST_MERGED_GRID = 96,
    COMPILER_START_NS = 15000000,
    COMPILE_NS_AN_INSTRUCTION = 500000,
    GENERAL_NS_AN_INSTRUCTION = 4, // of one warp
    RUNS_THAT_REPAY = 16,
};

void tier_policy_init(struct tier_policy *policy) {
    const char *tier = getenv("HEDDLE_FORM");
    if (tier && strcmp(tier, "general") == 0) policy->choice = TIERS_GENERAL;
    if (tier && strcmp(tier, "fast") == 0) policy->choice = TIERS_FAST;
}

// Kernels that collide forget each other's history, which costs only time.
static struct kernel_history *history_of(struct tier_policy *policy, const struct launch *launch) {
    uint64_t key = (uintptr_t)launch->source;
    for (const char *c = launch->kernel; *c; c++) key = key * 131 + (unsigned char)*c;
    struct kernel_history *history = &policy->histories[key % COUNT_OF(policy->histories)];
    if (atomic_exchange(&history->kernel, key) != key) {
        history->shapes = 0;
        history->general_ns = 0;
    }
    return history;
}

const char *tier_policy_reason(const struct tier_policy *policy, const struct launch *launch) {
    if (policy->choice == TIERS_GENERAL) return "HEDDLE_FORM asks for it";
    return launch->instruction_count > SHORT_KERNEL
               ? "the kernel is long, and had not yet run enough to repay compiling the fast form"
               : "the kernel has many block shapes, and this one had not yet run enough to repay "
                 "compiling for it";
}

bool tier_policy_repays(const struct tier_policy *policy, const struct launch *launch,
                        uint64_t general_ns) {
    return policy->choice == TIERS_AS_THEY_PAY &&
           general_ns > (COMPILER_START_NS +
                         (uint64_t)launch->instruction_count * COMPILE_NS_AN_INSTRUCTION) /
                            RUNS_THAT_REPAY;
}

void tier_policy_spend(struct tier_policy *policy, const struct launch *launch,
                       uint64_t general_ns) {
    history_of(policy, launch)->general_ns += general_ns;
}

// If each instruction ran once.
static uint64_t least_general_ns(const struct launch *launch) {
    const uint32_t *block = launch->block;
    uint64_t warps = min_u64(launch_block_count(launch), UINT32_MAX) *
                     divide_up(block[0] * block[1] * block[2], WARP_SIZE);
    return warps * launch->instruction_count * GENERAL_NS_AN_INSTRUCTION;
}

static bool is_compiled(const struct launch *launch, enum abi_tier tier) {
    struct abi_variant variant = launch_variant(launch, tier);
    return cache_peek(launch->source, launch->kernel, &variant);
}

enum abi_tier tier_policy_choose(struct tier_policy *policy, const struct launch *launch,
                                 bool whole_grid) {
    // The rows of a narrow grid would not fill their warps.
    bool wide = launch->block[1] * launch->block[2] == 1 ||
                (uint64_t)launch->grid[0] * launch->block[0] >= NARROWEST_MERGED_GRID;
    enum abi_tier fast = whole_grid && wide ? ABI_TIER_MERGING : ABI_TIER_FAST;
    if (policy->choice != TIERS_AS_THEY_PAY)
        return policy->choice == TIERS_FAST ? fast : ABI_TIER_GENERAL;
    if (is_compiled(launch, fast)) return fast;
    if (fast != ABI_TIER_FAST && launch->instruction_count > SHORT_KERNEL &&
        is_compiled(launch, ABI_TIER_FAST))
        return ABI_TIER_FAST;

    struct kernel_history *history = history_of(policy, launch);
    bool free = launch->instruction_count <= SHORT_KERNEL && history->shapes < FREE_SHAPES;
    if (!free &&
        !tier_policy_repays(policy, launch, history->general_ns + least_general_ns(launch)))
        return ABI_TIER_GENERAL;
    history->shapes++;
    history->general_ns = 0;
    return fast;
}
