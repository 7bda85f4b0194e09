// When a kernel's registers are worth counting with ptxas, and a disk cache of its counts.
#pragma once

#include "runtime/call.h"

// Whether a true count, unlike this estimate, might refuse a block of so many threads.
bool registers_might_refuse(struct context *context, const struct kernel_resources *resources,
                            uint64_t threads);

// As resources_find. Not thread-safe.
bool registers_find(struct context *context, const struct resources_query *query,
                    struct kernel_resources *resources, struct error *error);
