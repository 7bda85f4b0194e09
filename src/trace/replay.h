// Replays a block's log over the kernel's graph, following which loads each value comes from.
#pragma once

#include "engine/observer.h"
#include "ir/kernel.h"
#include "trace/arrays.h"

enum trace_event_kind { EVENT_ACCESS, EVENT_ARRIVAL, EVENT_MEETING, EVENT_RAN };

// An access is followed by 32 addresses and 32 values, and a shuffle's meeting by 32 source lanes.
struct trace_event {
    const struct abi_site *site;
    uint32_t mask, basic_block, taken;
    uint16_t size, extra_bytes;
    uint8_t kind, warp, access, space;
};

struct traced_launch {
    const struct launch *launch;
    const struct abi_kernel *code;
    const struct kernel *graph;
    struct traced_arrays arrays;
    const struct traced_array *target; // null unless an element of this launch is asked for
    uint64_t element, serial;
    struct sink *sink;
    _Atomic uint64_t writers;
};

enum { NO_THREAD = UINT32_MAX, MOST_WRITERS = 4096 };

// Where in a lane's access the chosen element begins to be, or -1.
int64_t trace_offset_of_target(const struct traced_launch *launch, const struct abi_site *site,
                               uint64_t address, uint32_t size);

// Sends a record for each write of the element, and returns the thread that made the last.
uint32_t replay_writers(struct traced_launch *launch, uint64_t block, const struct text *log);
// Sends the steps of the thread and of its warp.
void replay_thread(struct traced_launch *launch, uint64_t block, uint32_t thread,
                   const struct text *log);
