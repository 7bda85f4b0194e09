// What can be known of a program before it is started.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// The executable that the user means by `name`.
const char *program_find(struct arena *arena, const char *name, struct error *error);
// False for a CUDA program that has no dynamic loader to preload Heddle.
bool program_can_be_entered(const char *path, struct error *error);
