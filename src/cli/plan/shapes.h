// Reads shapes and positions as people type them: 640x480, 640,480, 640*480 or 640×480.
#pragma once

#include "device/heddle.h"
#include "support/error.h"

// Sides are above zero, those left out are 1, and their product is below 2^63.
bool shapes_read_extent(const char *option, const char *text, struct heddle_shape *shape,
                        struct error *error);
// Sides count from zero, and those left out are 0.
bool shapes_read_position(const char *option, const char *text, struct heddle_shape *shape,
                          struct error *error);
