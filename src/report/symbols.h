// Turns a CUDA process's call stacks into the user's own source lines, through libdw.
#pragma once

#include "protocol/diagnostic.h"

struct symbols;

struct symbols *symbols_create(void);
void symbols_destroy(struct symbols *symbols);

// Sets file and line from `frames`: the innermost that is not in Heddle, the toolkit, the system or
// nvcc's launch stubs. False, changing nothing, for a program built without -g. Answers are
// remembered, and live as long as `symbols`.
bool symbols_locate(struct symbols *symbols, struct location *location);
