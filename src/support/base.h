// Small arithmetic and allocation helpers that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Set in every process that runs under Heddle: see protocol/settings.h.
#define SETTINGS_VARIABLE "HEDDLE_SETTINGS"

enum { STATUS_FOUND_ERRORS = 1, STATUS_USAGE = 2, STATUS_HEDDLE_FAILED = 125 };

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit) {
    return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return divide_up(value, unit) * unit;
}

static inline uint64_t low_bits(uint64_t value, unsigned bits) {
    return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// For Heddle's own bookkeeping: these end the process with a message when memory runs out.
// Sizes that the user chooses must go through a call that can fail.
void *allocate_zeroed(size_t count, size_t size);
void *allocate_aligned(size_t size); // zeroed, at the start of a cache line
void *reallocate(void *memory, size_t count, size_t size);
char *duplicate_string(const char *string);

// Nanoseconds on the monotonic clock.
uint64_t now_ns(void);
