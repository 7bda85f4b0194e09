// A suld, sust or sured, as its site's notes hold it.
#pragma once

#include "engine/instructions/geometry.h"
#include "engine/instructions/levels.h"

// A shortcut for an unformatted load or store of up to 32 bits a part, on one surface, that nothing
// watches. Returns the lanes that it leaves.
typedef uint32_t warp_mover(const struct warp_call *call, const struct texture *surface);
warp_mover AT_EACH_LEVEL(surface_serve_warp);

struct surface_access {
    struct geometry geometry;
    enum access_kind kind;
    unsigned part_bytes, parts;
    unsigned values; // where they begin among the sources
    bool formatted, zeroes, clamps;
    bool has_shadows;       // in the checked tier, "unwritten" bits follow the values
    warp_mover *serve_warp; // null for any other form
};
