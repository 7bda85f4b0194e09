// What the program has ordered before a piece of work: a vector clock over streams.
//
// Streams, the default stream's rules, events, graphs' edges and the host's waits all end up here.
// Heddle cannot see how host threads wait for each other, so what any of them has waited for
// precedes all later work.
#pragma once

#include "support/base.h"

// Positions by stream, as a tree whose parts are shared and never change. So a copy costs nothing,
// and a join costs as much as the two clocks differ.
struct order_node;

struct work_order {
    uint32_t stream;   // 0 is the first device's default stream; a graph's branches count too
    uint64_t position; // within its stream, from 1
    // By stream: this work starts after that stream's work up to this position has ended. Its own
    // stream has its own position, which the steps of a conditional graph node share.
    struct order_node *follows;
};

bool work_follows(const struct work_order *work, uint32_t stream, uint64_t position);

struct work_order order_copy(const struct work_order *order);
void order_release(struct work_order *order);
// Makes `order` follow all that `other` does.
void order_join(struct work_order *order, const struct work_order *other);
// Makes it follow its own stream up to its own position.
void order_include_self(struct work_order *order);
