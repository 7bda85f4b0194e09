// A launch with programmatic serialization may overlap the launch ahead of it, until it waits.
#pragma once

#include "check/memory/bounds.h"

// A block that has not waited makes a plain access.
void dependent_check(struct watched_block *block, const struct warp_access *access,
                     const struct reach *reach);
