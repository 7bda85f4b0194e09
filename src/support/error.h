// Why a step failed, in words for the user. Functions that can fail return false or null.
#pragma once

#include "support/base.h"

enum error_kind {
    ERROR_OTHER,
    ERROR_MALFORMED,   // the input breaks its format's rules, so CUDA would refuse it too
    ERROR_UNSUPPORTED, // CUDA takes it, and Heddle cannot
};

struct error {
    char message[1024]; // the cause, with the input's own names and numbers
    char help[512];     // the remedy, or empty
    enum error_kind kind;
    struct {
        const char *file; // null for the PTX itself
        uint32_t line;    // zero if unknown
    } position;
};

// Both return false, so that a caller can write `return error_set(...)`. The first clears the rest.
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);
PRINTF_LIKE(2) bool error_help(struct error *error, const char *format, ...);
