// Why a step failed, in words for the user. Functions that can fail return false or null.
#pragma once

#include "support/base.h"

struct error {
    char message[1024]; // the cause, with the input's own names and numbers
    char help[512];     // the remedy, or empty
};

// Both return false, so that a caller can write `return error_set(...)`.
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);
PRINTF_LIKE(2) bool error_help(struct error *error, const char *format, ...);
