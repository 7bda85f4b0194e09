// Barriers and warp-level instructions: the order that they give, and the ways they go wrong.
// The first argument is a watched block.
#pragma once

#include "check/watch.h"

void collectives_arrive(void *context, uint32_t warp, uint32_t mask, const struct abi_site *site,
                        const uint32_t *named);
void collectives_warp_met(void *context, const struct warp_collective *collective);
void collectives_barrier_met(void *context, const struct barrier_collective *collective);
void collectives_deadlocked(void *context, const struct stuck_thread *threads, size_t count);

void collectives_check_bypass(struct watched_block *block, const struct warp_access *access);
void collectives_note_skip(struct watched_block *block, struct barrier_skip skip);
void collectives_report_skipped(struct watched_block *block);

// Each access shows where lanes have got to, and so which collectives they have passed by.
static inline void collectives_access(struct watched_block *block,
                                      const struct warp_access *access) {
    block->last_accesses[access->warp] = (struct last_access){access->site, access->mask};
    if (block->waits[access->warp].site) collectives_check_bypass(block, access);
    if (block->skipped.access == access->site) collectives_report_skipped(block);
}
