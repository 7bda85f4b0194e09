// Counts the threads that run each line of a kernel, for --coverage.
#pragma once

#include "check/watch.h"

// The observer's `ran`.
void coverage_ran(void *context, uint32_t warp, uint32_t mask, uint32_t basic_block,
                  uint32_t taken);
void coverage_end_block(struct watched_block *block);
void coverage_send(const struct watch *watch);
