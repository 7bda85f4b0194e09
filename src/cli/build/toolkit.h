// Finds the CUDA toolkit.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// The path of "nvcc", "ptxas" or another of the toolkit's programs. If it is missing, `error` says
// how to get it.
const char *toolkit_find(struct arena *arena, const char *tool, struct error *error);

// $HEDDLE_CUPTI, else the library beside a toolkit or wherever the loader finds it. Null if
// missing.
const char *toolkit_find_cupti(struct arena *arena);

// Where `heddle doctor --install` puts one. Null for a user without a home.
const char *toolkit_user_folder(struct arena *arena);

// The newest architecture of nvcc's that the wanted one can run, failing that its oldest.
unsigned toolkit_nearest_architecture(const char *nvcc, unsigned wanted);
