// Keeps the "unwritten" bits of memory, and reports the values that are used while they have any.
//
// passes/unwritten.h carries the bits through registers. A value is used when it decides a branch
// or an address, reaches printf or an atomic, or is stored to global memory after arithmetic.
#pragma once

#include "check/memory/bounds.h"

void uses_access_global(struct watched_block *block, const struct warp_access *access,
                        const struct spread *spread, const struct reach *reach);
void uses_access_shared(struct watched_block *block, const struct warp_access *access,
                        const struct spread *spread, uint32_t mask);
void uses_access_local(struct watched_block *block, const struct warp_access *access,
                       uint32_t mask);
// A shuffle gave the lane the value of one that did not take part.
void uses_note_absent_lane(struct watched_block *block, const struct warp_collective *collective,
                           uint32_t lane);
void uses_note_zero_divisor(struct watched_block *block, uint32_t warp, uint32_t mask,
                            const struct abi_site *site);
// WATCH_USE.
void uses_report(struct watched_block *block, uint32_t warp, uint32_t mask,
                 const struct abi_site *site, const union abi_lanes *sources);
// Before printf runs.
void uses_printf(struct watched_block *block, uint32_t warp, uint32_t mask,
                 const struct abi_site *site, const union abi_lanes *sources);
void uses_end_block(struct watched_block *block);
