// What the program has ordered before a piece of work: a vector clock over streams.
//
// Streams, the default stream's rules, events, graphs' edges and the host's waits all end up here.
// All host threads count as one, so what any of them has waited for precedes all later work.
#pragma once

#include "support/base.h"

struct work_order {
    uint32_t stream;   // 0 is the default stream; a graph's branches count as streams
    uint64_t position; // within its stream, from 1
    // By stream: this work starts after that stream's work up to this position has ended. Its own
    // stream has its own position, which the steps of a conditional graph node share.
    uint64_t *follows;
    uint32_t stream_count;
};

static inline bool work_follows(const struct work_order *work, uint32_t stream, uint64_t position) {
    return stream < work->stream_count && position <= work->follows[stream];
}
