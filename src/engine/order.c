#include "engine/order.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FANOUT_BITS = 3, FANOUT = 1 << FANOUT_BITS };

// Null stands for all zeros. A child may be lower than its place allows; it then covers the first
// streams of that place.
struct order_node {
    _Atomic uint32_t references;
    uint32_t height; // 0 for a leaf
    union {
        uint64_t positions[FANOUT];
        struct order_node *children[FANOUT];
    };
};

static struct order_node *retain(struct order_node *node) {
    if (node) node->references++;
    return node;
}

static void release(struct order_node *node) {
    if (!node || --node->references) return;
    for (unsigned i = 0; node->height && i < FANOUT; i++) release(node->children[i]);
    free(node);
}

static struct order_node *create(uint32_t height) {
    struct order_node *node = reallocate(NULL, 1, sizeof *node);
    *node = (struct order_node){.references = 1, .height = height};
    return node;
}

bool work_follows(const struct work_order *work, uint32_t stream, uint64_t position) {
    for (const struct order_node *node = work->follows; node;) {
        uint32_t index = stream >> node->height * FANOUT_BITS;
        if (index >= FANOUT) break;
        if (!node->height) return position <= node->positions[index];
        stream = (uint32_t)low_bits(stream, node->height * FANOUT_BITS);
        node = node->children[index];
    }
    return position == 0;
}

static struct order_node *child_at(struct order_node *node, uint32_t height, unsigned index) {
    if (node->height == height) return node->children[index];
    return index ? NULL : node;
}

// Gives one of the two back if it holds all of the other, which keeps their parts shared.
static struct order_node *joined(struct order_node *a, struct order_node *b) {
    if (!a || !b || a == b) return retain(a ? a : b);
    uint32_t height = (uint32_t)max_u64(a->height, b->height);
    struct order_node *join = create(height);
    bool is_a = a->height == height, is_b = b->height == height;
    for (unsigned i = 0; i < FANOUT; i++) {
        if (height)
            join->children[i] = joined(child_at(a, height, i), child_at(b, height, i));
        else
            join->positions[i] = max_u64(a->positions[i], b->positions[i]);
        is_a &= join->positions[i] == a->positions[i];
        is_b &= join->positions[i] == b->positions[i];
    }
    if (!is_a && !is_b) return join;
    release(join);
    return retain(is_b ? b : a);
}

struct work_order order_copy(const struct work_order *order) {
    return (struct work_order){order->stream, order->position, retain(order->follows)};
}

void order_release(struct work_order *order) {
    release(order->follows);
    order->follows = NULL;
}

void order_join(struct work_order *order, const struct work_order *other) {
    struct order_node *old = order->follows;
    order->follows = joined(old, other->follows);
    release(old);
}

void order_include_self(struct work_order *order) {
    struct work_order self = {.follows = create(0)};
    self.follows->positions[order->stream % FANOUT] = order->position;
    for (uint32_t rest = order->stream / FANOUT; rest; rest /= FANOUT) {
        struct order_node *parent = create(self.follows->height + 1);
        parent->children[rest % FANOUT] = self.follows;
        self.follows = parent;
    }
    order_join(order, &self);
    order_release(&self);
}
