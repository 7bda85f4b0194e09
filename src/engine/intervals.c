// A treap whose priorities are hashes of the intervals' starts.
#include "engine/intervals.h"

#include "support/hash.h"

static uint64_t priority(const struct interval *node) {
    uint64_t hash = hash_spread(node->start);
    hash = (hash ^ hash >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 29;
}

static struct interval *summarize(struct interval *node) {
    const struct interval *left = node->left, *right = node->right;
    node->lowest = left ? left->lowest : node->start;
    node->highest = right ? right->highest : node->end;
    node->widest_gap = max_u64(left ? max_u64(left->widest_gap, node->start - left->highest) : 0,
                               right ? max_u64(right->widest_gap, right->lowest - node->end) : 0);
    return node;
}

static void split(struct interval *node, uint64_t point, struct interval **below,
                  struct interval **rest) {
    if (!node) {
        *below = *rest = NULL;
    } else if (node->start < point) {
        split(node->right, point, &node->right, rest);
        *below = summarize(node);
    } else {
        split(node->left, point, below, &node->left);
        *rest = summarize(node);
    }
}

static struct interval *join(struct interval *low, struct interval *high) {
    if (!low || !high) return low ? low : high;
    if (priority(low) > priority(high)) {
        low->right = join(low->right, high);
        return summarize(low);
    }
    high->left = join(low, high->left);
    return summarize(high);
}

void interval_insert(struct interval **root, struct interval *interval) {
    struct interval *below, *above;
    split(*root, interval->start, &below, &above);
    interval->left = interval->right = NULL;
    *root = join(join(below, summarize(interval)), above);
}

void interval_remove(struct interval **root, struct interval *interval) {
    struct interval *node = *root;
    if (node == interval) {
        *root = join(node->left, node->right);
        return;
    }
    interval_remove(interval->start < node->start ? &node->left : &node->right, interval);
    summarize(node);
}

struct interval *interval_at_or_before(struct interval *root, uint64_t point) {
    struct interval *found = NULL;
    for (struct interval *node = root; node; node = node->start <= point ? node->right : node->left)
        if (node->start <= point) found = node;
    return found;
}

struct interval *interval_after(struct interval *root, uint64_t point) {
    struct interval *found = NULL;
    for (struct interval *node = root; node; node = node->start <= point ? node->right : node->left)
        if (node->start > point) found = node;
    return found;
}

uint64_t interval_first_gap(const struct interval *root, uint64_t floor, uint64_t size) {
    for (const struct interval *node = root; node; node = node->right) {
        if (node->lowest >= floor + size) break;
        if (node->widest_gap < size) return max_u64(floor, node->highest);
        floor = interval_first_gap(node->left, floor, size);
        if (node->start >= floor + size) break;
        floor = max_u64(floor, node->end);
    }
    return floor;
}
