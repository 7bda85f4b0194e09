// Work that a thread starts beside its own capture, on the memory of the captured work.
#pragma once

#include "check/checker.h"

// These have the shape of the host observer's functions.
void captures_capturing(void *context, uint64_t id, bool begins);
void captures_submitting(void *context, const struct host_submission *submission);
