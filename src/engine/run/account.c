// Keeps a launch's account. Without one, generated code calls the engine's helpers directly.
#include "engine/run/access.h"
#include "engine/run/block.h"
#include "engine/run/job.h"

void account_add(struct launch_account *account, enum account_cause cause,
                 const struct abi_location *location, const struct abi_site *site) {
    account->totals[cause]++;
    for (size_t i = 0; i < COUNT_OF(account->entries); i++) {
        struct account_entry *entry = &account->entries[i];
        const struct abi_location *known = entry->location;
        if (!known && atomic_compare_exchange_strong(&entry->location, &known, location)) {
            entry->cause = cause;
            entry->site = site;
        } else if (known != location) {
            continue;
        }
        entry->count++;
        return;
    }
}

static void add_site(const struct abi_warp *state, enum account_cause cause,
                     const struct abi_site *site) {
    const struct block *block = state->owner->block;
    if (block->fast) account_add(block->job->launch->account, cause, &site->location, site);
}

static void count_access(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                         union abi_lanes *operands, uint64_t base, int64_t scale) {
    add_site(state, CAUSE_ACCESS, site);
    access_for_this_cpu()(state, site, mask, operands, base, scale);
}

static void count_execute(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                          union abi_lanes *operands) {
    add_site(state, CAUSE_INSTRUCTION, site);
    warp_execute(state, site, mask, operands);
}

void account_count_helpers(struct abi_helpers *helpers) {
    helpers->access = count_access;
    helpers->execute = count_execute;
}
