// Brings a block's accesses to the history of its shared memory.
//
// A read matters only if a write falls between the same two barriers. So reads are just listed
// until a write comes, and the barrier that ends a phase of reading throws the list away.
#pragma once

#include "check/watch.h"

void shared_record(struct watched_block *block, const struct stamped_access *access);
// The whole block has passed a barrier.
void shared_barrier(struct watched_block *block);
void shared_end_block(struct watched_block *block);
