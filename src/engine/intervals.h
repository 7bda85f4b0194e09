// A balanced tree of disjoint intervals that also finds the gaps between them in logarithmic time.
// The caller owns the nodes. A null root is an empty tree.
#pragma once

#include "support/base.h"

struct interval {
    uint64_t start, end; // set by the caller before insertion
    struct interval *left, *right;
    uint64_t lowest, highest, widest_gap; // of the subtree
};

void interval_insert(struct interval **root, struct interval *interval);
void interval_remove(struct interval **root, struct interval *interval);

// The last that starts at or before the point, and the first that starts after it. May be null.
struct interval *interval_at_or_before(struct interval *root, uint64_t point);
struct interval *interval_after(struct interval *root, uint64_t point);

// The start of the first gap of `size` at or above `floor`; perhaps the end of the last interval.
uint64_t interval_first_gap(const struct interval *root, uint64_t floor, uint64_t size);
