// Brings each block's global accesses and findings to its launch, in the order of the blocks.
//
// The lowest unfinished block has the turn and works on the launch's history itself. The others
// log their accesses meanwhile, and wait for the turn when the logs grow long or when their
// threads' knowledge is more than a log entry can hold.
#pragma once

#include "check/watch.h"

void commit_begin(struct watch *watch);
// After the last block has ended.
void commit_end(struct watch *watch);

void commit_access(struct watched_block *block, struct buffer *buffer,
                   struct stamped_access *access);
// Takes over the block, which has ended.
void commit_block(struct watched_block *block);
// The context is a watch. Blocks above this one may never run, so those that do are ignored.
void commit_stop(void *context, uint64_t block_index);
