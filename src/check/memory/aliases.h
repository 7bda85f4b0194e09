// Pointers that the program takes to be distinct, and are not.
#pragma once

#include "check/watch.h"

// nvcc reads a const __restrict__ pointer through the read-only cache, with ld.global.nc. These two
// run in the block whose turn it is, and once the writer's `stored` is known.
void aliases_note_read_only(struct usage *usage, const struct abi_site *site,
                            const struct stamped_access *access);
void aliases_end_launch(struct watch *watch, struct usage *usage);

// In a kernel that has several extern __shared__ arrays.
void aliases_access_shared(struct watched_block *block, const struct warp_access *access,
                           uint32_t mask);
