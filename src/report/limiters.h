// The resources that limit a launch's occupancy, in words and as JSON.
#pragma once

#include "device/heddle.h"
#include "support/arena.h"

#include <jansson.h>

// "threads and shared memory"
const char *limiters_text(struct arena *arena, const struct heddle_occupancy *occupancy);
// ["threads", "shared-memory"]
json_t *limiters_json(const struct heddle_occupancy *occupancy);
