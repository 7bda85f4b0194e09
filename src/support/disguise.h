// Paths that can pass through nvcc.
#pragma once

#include "support/arena.h"

// nvcc cannot carry a double quote, or a byte that is not UTF-8, in a file's name. Heddle's builds
// spell such a byte as the private character U+F000 + byte, and this is undone wherever names
// return.
char *source_disguise_path(struct arena *arena, const char *path);
void source_reveal_paths(char *text);
