// Host call stacks: captured as bare addresses in the program, turned into lines by the command.
#pragma once

#include "support/text.h"

enum { HOST_STACK_DEPTH = 24 };

// Plain data: copy, compare and hash it freely. Unused frames are null.
struct host_stack {
    uint64_t count;
    const struct python_frame *script; // the user's line of Python that led here, or null
    void *frames[HOST_STACK_DEPTH];    // return addresses, innermost first
};

// A few microseconds. Heddle's own frames need no skipping.
void host_stack_capture(struct host_stack *stack);

// Adds the stack to a record as one field that means the same in any process: a line of
// "HEXADECIMAL-OFFSET PATH" for each frame, and "@LINE PATH" for a script's. Equal call sites give
// equal text. The command passes the field's value to symbols_locate (report/symbols.h).
void record_add_stack(struct text *line, const char *key, const struct host_stack *stack);

// In a signal's handler, given its context: the stack as from the instruction that faulted.
void host_stack_capture_fault(struct host_stack *stack, const void *context);
