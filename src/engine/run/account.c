// Keeps a launch's account.
#include "engine/run/block.h"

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
