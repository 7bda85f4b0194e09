// Chooses between the two forms for a launch that nothing watches.
//
// The fast form costs little more to compile than the general one, but serves only one block
// shape. So a kernel gets it for its first few shapes, and after those whenever enough threads have
// run in the general form to repay another compilation.
#include "engine/run/job.h"

#include <stdlib.h>
#include <string.h>

enum { FREE_SHAPES = 2, THREADS_THAT_REPAY = 1 << 21 };

void form_policy_init(struct form_policy *policy) {
    const char *form = getenv("HEDDLE_FORM");
    if (form && strcmp(form, "general") == 0) policy->choice = FORMS_GENERAL;
    if (form && strcmp(form, "fast") == 0) policy->choice = FORMS_FAST;
}

// Kernels that collide forget each other's history, which costs only a compilation.
static struct kernel_history *history_of(struct form_policy *policy, const struct launch *launch) {
    uint64_t key = (uintptr_t)launch->source;
    for (const char *c = launch->kernel; *c; c++) key = key * 131 + (unsigned char)*c;
    struct kernel_history *history = &policy->histories[key % COUNT_OF(policy->histories)];
    if (atomic_exchange(&history->kernel, key) != key) {
        history->shapes = 0;
        history->general_threads = 0;
    }
    return history;
}

enum abi_form form_policy_choose(struct form_policy *policy, const struct launch *launch) {
    if (policy->choice != FORMS_AS_THEY_PAY)
        return policy->choice == FORMS_FAST ? ABI_FORM_FAST : ABI_FORM_GENERAL;
    const uint32_t *grid = launch->grid, *block = launch->block;
    struct abi_variant variant = {ABI_FORM_FAST, {block[0], block[1], block[2]}};
    if (cache_peek(launch->source, launch->kernel, &variant)) return ABI_FORM_FAST;

    struct kernel_history *history = history_of(policy, launch);
    uint64_t blocks = min_u64((uint64_t)grid[0] * grid[1] * grid[2], THREADS_THAT_REPAY);
    uint64_t threads = history->general_threads += blocks * block[0] * block[1] * block[2];
    if (history->shapes >= FREE_SHAPES && threads < THREADS_THAT_REPAY) return ABI_FORM_GENERAL;
    history->shapes++;
    history->general_threads = 0;
    return ABI_FORM_FAST;
}
