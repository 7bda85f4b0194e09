// Deadlocks in which threads spin rather than wait: on a lock, a flag or an mbarrier.
//
// A launch has stalled when its warps keep coming back to one state, store nothing, and poll
// nothing that the host can write. It gets a few seconds, since another stream could still help.
#pragma once

#include "check/watch.h"

// In a serial launch: a thread reads, perhaps to poll. `buffer` is null for shared memory.
void stall_note_read(struct watched_block *block, const struct abi_site *site, uint32_t thread,
                     struct buffer *buffer);
// The observer's `stalled`.
bool stall_judge(void *context, uint64_t fingerprint);
