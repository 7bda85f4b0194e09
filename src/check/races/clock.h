// Vector clocks over millions of threads: immutable maps from an actor to a time.
//
// A clock is a Patricia tree that shares its subtrees with the clocks it was made from, so a join
// costs what the two differ by. Null is the empty clock. Reference counts are not atomic.
#pragma once

#include "support/base.h"

struct clock;

// Zero for an actor that the clock has not heard of.
uint32_t clock_time(const struct clock *clock, uint64_t actor);

// Both replace `*clock`, which the caller owns, with one that is at least as late.
void clock_advance(struct clock **clock, uint64_t actor, uint32_t time);
void clock_join(struct clock **clock, struct clock *other);

struct clock *clock_retain(struct clock *clock);
void clock_release(struct clock *clock);
