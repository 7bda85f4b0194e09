#include "engine/instructions/geometry.h"
#include "engine/instructions/services.h"

#include <inttypes.h>

struct geometry geometry_of(const struct ptx_form *form) {
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++) {
        switch (form->modifiers[i]) {
        case PTX_MOD_1D: return (struct geometry){.axes = 1};
        case PTX_MOD_2D: return (struct geometry){.axes = 2};
        case PTX_MOD_3D: return (struct geometry){.axes = 3};
        case PTX_MOD_A1D: return (struct geometry){.axes = 1, .layered = true};
        case PTX_MOD_A2D: return (struct geometry){.axes = 2, .layered = true};
        case PTX_MOD_CUBE: return (struct geometry){.axes = 3, .cube = true};
        case PTX_MOD_ACUBE: return (struct geometry){.axes = 3, .layered = true, .cube = true};
        default: break;
        }
    }
    return (struct geometry){0};
}

const struct texture *call_texture(const struct warp_call *call, unsigned lane, bool surface) {
    uint64_t handle = call_source(call, 0, lane);
    const struct texture *texture = services_find_texture(call_launch(call)->services, handle);
    if (!texture || texture->is_surface != surface)
        call_fault(call, lane, LAUNCH_ILLEGAL_ADDRESS,
                   "uses 0x%" PRIx64 " as a %s object, which was destroyed or never created",
                   handle, surface ? "surface" : "texture");
    return texture;
}

uint32_t call_lanes_of_texture(const struct warp_call *call, uint32_t mask) {
    if (call->site->gang.is_first_uniform) return mask;
    uint64_t handle = call_source(call, 0, __builtin_ctz(mask)), differences = 0;
    if (call->site->wide_sources & 1) {
        const uint64_t *handles = call->sources->wide;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) differences |= handles[lane] ^ handle;
        if (!differences) return mask;
    }
    FOR_EACH_LANE (lane, mask)
        if (call_source(call, 0, lane) != handle) mask &= ~(1U << lane);
    return mask;
}
