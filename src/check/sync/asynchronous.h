// cp.async and mbarrier. The engine copies at once; here a copy stays pending until its thread
// waits for it or a wait at its mbarrier succeeds, so a program that touches the target early is
// caught.
#pragma once

#include "check/watch.h"

// Marks a copy's write to shared memory as pending.
void asynchronous_issue(struct watched_block *block, struct stamped_access *access);
// After any cp or mbarrier instruction.
void asynchronous_done(struct watched_block *block, uint32_t warp, uint32_t mask,
                       const struct abi_site *site, const union abi_lanes *sources,
                       const union abi_lanes *results);
// The observer's `mbarrier_told`.
void asynchronous_mbarrier_told(void *context, uint32_t thread, const struct abi_site *site,
                                void *owning, uint32_t address);
void asynchronous_end_block(struct watched_block *block);
