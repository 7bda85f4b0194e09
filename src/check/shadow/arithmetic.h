// Where a NaN or an infinity was made.
//
// Each thread remembers what made its latest NaN, infinity and negative infinity. That is reported
// once such a value is stored to global memory, or a NaN is compared. A value that was loaded or
// written as a literal has no origin, so masks are no findings.
#pragma once

#include "check/watch.h"

// WATCH_RESULT, WATCH_COMPARISON and WATCH_ATOMIC_OPERAND.
void arithmetic_watch(struct watched_block *block, uint32_t warp, uint32_t mask,
                      const struct abi_site *site, const union abi_lanes *sources);
// A store to global memory, in a block that has origins.
void arithmetic_check_store(struct watched_block *block, const struct warp_access *access,
                            uint32_t mask);
