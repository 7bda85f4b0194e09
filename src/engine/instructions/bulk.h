// What one thread's bulk copies, of bytes or of tensors, do with each piece.
#pragma once

#include "engine/instruction.h"

enum { BULK_UNIT_BYTES = 16 };

// A piece is aligned, and a power of two up to a unit.
void bulk_read(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               uint32_t size, void *piece);
// Stores it, or for cp.reduce combines it as elements of `type`. Subnormal floats count, unless
// the type is given as .tf32.
void bulk_write(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
                uint32_t size, enum ptx_type type, const void *piece);

// The ranks that receive a copy into shared memory. Without .multicast it is one, whose addresses
// bulk_in_receiver leaves as they are.
uint32_t bulk_receivers(const struct warp_call *call, unsigned lane);
uint64_t bulk_in_receiver(const struct warp_call *call, uint64_t address, unsigned rank);
