#include "check/races/clock.h"

#include <stdlib.h>

struct clock {
    uint32_t references;
    uint32_t time;   // of a leaf
    uint64_t prefix; // a leaf's actor, or the bits above `branch` that a subtree's actors share
    uint64_t branch; // the one bit that chooses a child; zero in a leaf
    struct clock *children[2];
};

static uint64_t above(uint64_t actor, uint64_t branch) {
    return actor & ~(2 * branch - 1);
}

uint32_t clock_time(const struct clock *clock, uint64_t actor) {
    while (clock && clock->branch) clock = clock->children[(actor & clock->branch) != 0];
    return clock && clock->prefix == actor ? clock->time : 0;
}

struct clock *clock_retain(struct clock *clock) {
    if (clock) clock->references++;
    return clock;
}

void clock_release(struct clock *clock) {
    if (!clock || --clock->references) return;
    clock_release(clock->children[0]);
    clock_release(clock->children[1]);
    free(clock);
}

static struct clock *create(struct clock node) {
    struct clock *clock = reallocate(NULL, 1, sizeof *clock);
    *clock = node;
    clock->references = 1;
    return clock;
}

// Takes over both children. Reusing an equal node keeps later joins short.
static struct clock *rebuild(struct clock *model, struct clock *other, struct clock *low,
                             struct clock *high) {
    struct clock *same = model;
    if (same->children[0] != low || same->children[1] != high) same = other;
    if (same->children[0] != low || same->children[1] != high)
        return create((struct clock){
            .prefix = model->prefix, .branch = model->branch, .children = {low, high}});
    clock_release(low);
    clock_release(high);
    return clock_retain(same);
}

static struct clock *link_disjoint(struct clock *a, struct clock *b) {
    uint64_t branch = UINT64_C(1) << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    struct clock node = {.prefix = above(a->prefix, branch), .branch = branch};
    node.children[(a->prefix & branch) != 0] = clock_retain(a);
    node.children[(b->prefix & branch) != 0] = clock_retain(b);
    return create(node);
}

static struct clock *merge(struct clock *a, struct clock *b) {
    if (!a || a == b) return clock_retain(b);
    if (!b) return clock_retain(a);
    if (a->branch < b->branch) return merge(b, a);
    if (a->branch == b->branch && a->prefix == b->prefix) {
        if (!a->branch) return clock_retain(a->time > b->time ? a : b);
        return rebuild(b, a, merge(a->children[0], b->children[0]),
                       merge(a->children[1], b->children[1]));
    }
    if (a->branch == b->branch || above(b->prefix, a->branch) != a->prefix)
        return link_disjoint(a, b);
    bool high = b->prefix & a->branch;
    return rebuild(a, a, merge(a->children[0], high ? NULL : b),
                   merge(a->children[1], high ? b : NULL));
}

void clock_join(struct clock **clock, struct clock *other) {
    struct clock *joined = merge(*clock, other);
    clock_release(*clock);
    *clock = joined;
}

void clock_advance(struct clock **clock, uint64_t actor, uint32_t time) {
    if (clock_time(*clock, actor) >= time) return;
    struct clock *leaf = create((struct clock){.prefix = actor, .time = time});
    clock_join(clock, leaf);
    clock_release(leaf);
}
