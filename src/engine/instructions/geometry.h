// What texture and surface instructions share: their geometry and their first operand.
#pragma once

#include "engine/instruction.h"
#include "engine/instructions/texture.h"

// The sources are the handle, the layer if there is one, then the coordinates.
struct geometry {
    unsigned axes; // 0 for a geometry that Heddle lacks
    bool layered, cube;
};

struct geometry geometry_of(const struct ptx_form *form);
// Ends the launch if the lane's handle is not of the kind that the instruction needs.
const struct texture *call_texture(const struct warp_call *call, unsigned lane, bool surface);
// The lanes of `mask` that give the same handle as its first.
uint32_t call_lanes_of_texture(const struct warp_call *call, uint32_t mask);
