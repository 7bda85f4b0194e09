// suld.b, sust.b and sured.b: unformatted accesses to a surface, whose x counts bytes.
#include "engine/instructions/families.h"
#include "engine/instructions/geometry.h"
#include "engine/instructions/sampler.h"

#include <string.h>

static size_t part_bytes(const struct ptx_form *form) {
    return ptx_type_bits(form->types[0]) / 8;
}

// Null if the access is to have no effect.
static uint8_t *locate(const struct warp_call *call, struct geometry geometry, unsigned lane) {
    const struct ptx_form *form = &call->site->form;
    const struct texture *surface = call_texture(call, lane, true);
    const struct texture_level *level = surface->levels;
    int32_t size = part_bytes(form) * form->vector;
    int32_t at[3] = {0, 0, geometry.layered ? call->sources[1].narrow[lane] : 0};
    for (unsigned axis = 0; axis < geometry.axes; axis++)
        at[axis] = call->sources[1 + geometry.layered + axis].narrow[lane];
    call_require_alignment(call, lane, (uint32_t)at[0], size);
    int32_t row_bytes = level->width * texture_texel_bytes(surface);
    int32_t last[3] = {row_bytes / size * size - size, level->height - 1, level->slices - 1};
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis]) continue;
        if (ptx_has(form, PTX_MOD_ZERO)) return NULL;
        if (!ptx_has(form, PTX_MOD_CLAMP) || last[axis] < 0)
            call_fault(
                call, lane, LAUNCH_ILLEGAL_ADDRESS,
                "reaches byte %d of row %d of slice %d, outside a surface of %d bytes by %u by %u",
                at[0], at[1], at[2], row_bytes, level->height, level->slices);
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    return level->texels + at[2] * level->slice_bytes + at[1] * level->row_bytes + at[0];
}

static void run_access(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    struct geometry geometry = geometry_of(form);
    size_t size = part_bytes(form);
    unsigned values = site_next_operand(call->site, 1);
    FOR_EACH_LANE (lane, call->mask) {
        uint8_t *place = locate(call, geometry, lane);
        for (unsigned part = 0; part < form->vector; part++) {
            uint64_t value =
                form->opcode == PTX_OP_SULD ? 0 : call_source(call, values + part, lane);
            if (form->opcode == PTX_OP_SULD) {
                if (place) memcpy(&value, place + part * size, size);
                call_set_result(call, part, lane, value);
            } else if (place && form->opcode == PTX_OP_SUST) {
                memcpy(place + part * size, &value, size);
            } else if (place) {
                integer_combine_atomically(form, place, value);
            }
        }
    }
}

instruction_handler *surface_handler_for(const struct abi_site *site) {
    struct geometry geometry = geometry_of(&site->form);
    bool known = geometry.axes && !geometry.cube && ptx_has(&site->form, PTX_MOD_B) &&
                 geometry.layered + geometry.axes < site_next_operand(site, 1);
    return known ? run_access : NULL;
}
