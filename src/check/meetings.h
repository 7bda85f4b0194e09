// Barriers and warp-level instructions: the order that they give, and the ways they go wrong.
// The first argument is a watched block.
#pragma once

#include "check/watch.h"

void meetings_arrive(void *block, uint32_t warp, uint32_t mask, const struct abi_site *site,
                     const uint32_t *named);
void meetings_warp_met(void *block, const struct warp_meeting *meeting);
void meetings_barrier_met(void *block, const struct barrier_meeting *meeting);
void meetings_deadlocked(void *block, const struct stuck_thread *threads, size_t count);
// An access by a warp in which lanes wait, or have waited, for others.
void meetings_access(struct watched_block *block, const struct warp_access *access);
