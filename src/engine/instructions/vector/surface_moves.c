// The common suld and sust, for all of a warp's lanes at once.
#include "engine/instructions/surface.h"
#include "engine/instructions/vector/texels.h"

// Negative for a lane that is outside, or out of line.
INLINED void find_offsets(const struct warp_call *call, const struct surface_access *access,
                          const struct abi_texture *surface, uint32_t size,
                          union offsets *restrict offsets) {
    const union abi_lanes *at = call->sources + 1 + access->geometry.layered;
    uint32_t row_bytes = surface->sizes[0] * surface->steps[0] & -size;
    EACH_LANE (lane)
        offsets->lanes[lane] = at->narrow[lane] < row_bytes && !(at->narrow[lane] & (size - 1))
                                   ? (int32_t)at->narrow[lane]
                                   : -1;
    for (unsigned axis = 1; axis < 3; axis++) {
        if (axis >= access->geometry.axes && !(axis == 2 && access->geometry.layered)) continue;
        const uint32_t *indices = (axis < access->geometry.axes ? &at[axis] : &at[-1])->narrow;
        uint32_t count = surface->sizes[axis], step = surface->steps[axis];
        EACH_LANE (lane)
            offsets->lanes[lane] = join_offsets(
                offsets->lanes[lane], indices[lane] < count ? (int32_t)(indices[lane] * step) : -1);
    }
}

INLINED void store_parts(uint8_t *start, const union offsets *offsets, uint32_t mask,
                         const union abi_lanes *values, size_t count, size_t size) {
    for (size_t part = 0; part < count; part++, start += size, values++) {
        if (mask != ALL_LANES) {
            FOR_EACH_LANE (lane, mask)
                memcpy(start + offsets->lanes[lane], &values->narrow[lane], size);
            continue;
        }
        FOR_UNROLLED (lane, WARP_SIZE)
            memcpy(start + offsets->lanes[lane], &values->narrow[lane], size);
    }
}

// Whether each vector's lanes reach neighbouring words.
INLINED bool lie_side_by_side(const union offsets *offsets) {
    integers differences = {0}, steps;
    FOR_UNROLLED (lane, LANES) steps[lane] = 4 * lane;
    FOR_UNROLLED (part, PARTS)
        differences |= offsets->parts[part] - steps - offsets->parts[part][0];
    return !signs_of(differences | -differences);
}

uint32_t AT_THIS_LEVEL(surface_serve_warp)(const struct warp_call *call,
                                           const struct texture *surface) {
    static const uint32_t zeros[TEXTURE_CHANNELS];
    const struct surface_access *access = call->notes;
    uint32_t size = access->part_bytes * access->parts;
    uint8_t *start = surface->levels->texels;
    bool is_out_of_line = size < 4 && surface->plain.steps[1] & (size - 1);
    if (!surface->has_near_texels || is_out_of_line || surface->plain.bytes < (int32_t)size)
        return call->mask;
    union offsets offsets;
    find_offsets(call, access, &surface->plain, size, &offsets);
    uint32_t left = call->mask & negative_lanes(offsets.parts), served = call->mask & ~left;
    const union abi_lanes *values = call->sources + access->values;
    if (access->kind == ACCESS_LOAD) {
        struct texels texels;
        load_texels((struct texel_source){&surface->plain, size, zeros}, &offsets, &texels);
        for (unsigned part = 0; part < access->parts; part++)
            take_channel(&texels, part, 8 * access->part_bytes, false, &call->results[part]);
        return left;
    }
    // Stores that are clamped may collide with the others, and must keep their order.
    if (left && access->clamps) return call->mask;
    if (served == ALL_LANES && size == 4 && access->parts == 1 && lie_side_by_side(&offsets)) {
        FOR_UNROLLED (part, PARTS)
            memcpy(start + offsets.parts[part][0], &values->narrow[part * LANES], sizeof(words));
        return 0;
    }
    FOR_UNROLLED (part, PARTS)
        store_for_narrow_loads((words)offsets.parts[part], &offsets.parts[part]);
    if (access->part_bytes == 1)
        store_parts(start, &offsets, served, values, access->parts, 1);
    else if (access->part_bytes == 2)
        store_parts(start, &offsets, served, values, access->parts, 2);
    else
        store_parts(start, &offsets, served, values, access->parts, 4);
    return left;
}
