// Calls that the runtime refused, launches among them, and memory that was never freed.
#pragma once

#include "check/checker.h"

// These have the shape of the host observer's functions.
void calls_failed(void *context, const struct host_failure *failure);
void calls_error_read(void *context, const struct host_call *call, int code);

void calls_report_leaks(struct checker *checker);
// The buffer is being copied to the host, though perhaps the launch that was to fill it never ran.
void calls_note_copy_back(struct checker *checker, const struct host_transfer *transfer,
                          struct buffer *source);
