// The order that a cluster's barrier gives, and shared memory that other blocks use.
//
// A kernel whose blocks meet in a cluster runs on one worker, so they can share state.
#pragma once

#include "check/watch.h"

void clusters_arrive(struct watched_block *block, uint32_t warp, uint32_t mask);
void clusters_met(void *context); // the observer's
// The lanes have found the barrier open.
void clusters_leave(struct watched_block *block, uint32_t warp, uint32_t mask);
// Another block's access to the shared memory of `owner`.
void clusters_note_visit(struct watched_block *owner, uint64_t stamp);
// Reports visits that nothing orders before the block's exit.
void clusters_end_block(struct watched_block *block);
void clusters_end_launch(struct watch *watch);
