#include "report/limiters.h"

const char *limiters_text(struct arena *arena, const struct heddle_occupancy *occupancy) {
    const char *text = "";
    for (unsigned resource = 0; resource < HEDDLE_RESOURCE_COUNT; resource++) {
        uint32_t left = occupancy->limiters >> resource;
        if (!(left & 1)) continue;
        const char *name =
            resource == HEDDLE_SHARED_MEMORY ? "shared memory" : heddle_resource_name(resource);
        text = arena_format(arena, "%s%s%s", text, !*text ? "" : left == 1 ? " and " : ", ", name);
    }
    return text;
}

json_t *limiters_json(const struct heddle_occupancy *occupancy) {
    json_t *limiters = json_array();
    for (unsigned resource = 0; resource < HEDDLE_RESOURCE_COUNT; resource++)
        if (occupancy->limiters >> resource & 1)
            json_array_append_new(limiters, json_string(heddle_resource_name(resource)));
    return limiters;
}
