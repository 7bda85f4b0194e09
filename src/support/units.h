// Numbers as people read them. A result lasts until the end of the statement that made it.
#pragma once

#include "support/base.h"

struct quantity {
    char text[80];
};

struct quantity units_count(uint64_t count);    // "1,234,567"
struct quantity units_brief(double value);      // "12.5", "1.23 M": three digits at most
struct quantity units_bytes(double bytes);      // "512 B", "1.5 KiB"
struct quantity units_duration(double seconds); // "3.2 µs", "1.25 s"
struct quantity units_gain(double factor);      // "1.04", "2.5", "30"
// "4", "12.5"
struct quantity units_average(uint64_t total, uint64_t count);
// "1 block", "2,048 blocks", "2 launches"
struct quantity units_of(uint64_t count, const char *noun);
// "256", "16×16", "8×8×4"
struct quantity units_shape(const uint32_t shape[3]);
// A shape as CUDA source spells it: "256", "dim3(16, 16)".
struct quantity units_dim3(uint64_t x, uint64_t y, uint64_t z);

static inline struct quantity units_microseconds(double time_us) {
    return units_duration(time_us / 1e6);
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
