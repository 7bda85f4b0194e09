// The list of headers that the host compiler writes as it builds.
#pragma once

#include "support/words.h"

// The "NAME=VALUE" that makes GCC list, in `folder`, every header that it reads in nvcc's passes.
const char *dependencies_variable(struct arena *arena, const char *folder);
// Adds each that lies outside `folder`, once. False if the host compiler keeps no such list.
bool dependencies_read(struct arena *arena, const char *folder, struct words *headers);
