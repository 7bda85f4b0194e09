// tex, tld4, txq and suq: reads their operands, and leaves the sampling to sampler.c.
#include "engine/instructions/families.h"
#include "engine/instructions/geometry.h"
#include "engine/instructions/half.h"
#include "engine/instructions/sampler.h"
#include "engine/instructions/services.h"

#include <inttypes.h>
#include <math.h>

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

// Where a fetch has its operands among the sources; 0 for one that it lacks.
struct fetch {
    struct geometry geometry;
    unsigned coordinates, level, gradients[2], offsets, end;
    int gathered; // a channel, or -1
};

static struct fetch fetch_of(const struct abi_site *site) {
    static const enum ptx_modifier channels[] = {PTX_MOD_R, PTX_MOD_G, PTX_MOD_B, PTX_MOD_A};
    struct fetch fetch = {.geometry = geometry_of(&site->form), .gathered = -1};
    fetch.coordinates = 1 + fetch.geometry.layered;
    unsigned next = site_next_operand(site, 1);
    if (next < site->source_count && ptx_has(&site->form, PTX_MOD_LEVEL)) fetch.level = next++;
    for (unsigned i = 0; i < 2 && next < site->source_count && ptx_has(&site->form, PTX_MOD_GRAD);
         i++) {
        fetch.gradients[i] = next;
        next = site_next_operand(site, next);
    }
    if (next + fetch.geometry.axes <= site->source_count && !fetch.geometry.cube) {
        fetch.offsets = next;
        next = site_next_operand(site, next);
    }
    fetch.end = next;
    for (int i = 0; site->form.opcode == PTX_OP_TLD4 && i < TEXTURE_CHANNELS; i++)
        if (ptx_has(&site->form, channels[i])) fetch.gathered = i;
    return fetch;
}

static float float_source(const struct warp_call *call, unsigned index, unsigned lane) {
    return float_of_bits(call_source(call, index, lane));
}

// The level at which the longer gradient spans one texel.
static float level_from_gradients(const struct warp_call *call, const struct fetch *fetch,
                                  const struct texture *texture, unsigned lane) {
    const struct texture_level *base = texture->levels;
    uint32_t sizes[3] = {base->width, base->height, base->slices};
    double longest = 0, reach = 0;
    for (unsigned axis = 0; fetch->geometry.cube && axis < 3; axis++)
        reach = fmax(reach, fabsf(float_source(call, fetch->coordinates + axis, lane)));
    for (unsigned i = 0; i < 2; i++) {
        double square = 0;
        for (unsigned axis = 0; axis < fetch->geometry.axes; axis++) {
            double scale = fetch->geometry.cube ? base->width / (2 * reach) : sizes[axis];
            double step = float_source(call, fetch->gradients[i] + axis, lane) * scale;
            square += step * step;
        }
        longest = fmax(longest, square);
    }
    return (float)(log2(longest) / 2 + 1 / 512.0);
}

static uint32_t slice_of(const struct warp_call *call, const struct fetch *fetch,
                         const struct texture *texture, unsigned lane) {
    if (!fetch->geometry.layered) return 0;
    return min_u64(call->sources[1].narrow[lane], texture->levels[0].slices - 1);
}

static int32_t offset_of(const struct warp_call *call, const struct fetch *fetch, unsigned axis,
                         unsigned lane) {
    return fetch->offsets ? (int32_t)call_source(call, fetch->offsets + axis, lane) : 0;
}

static void fetch_whole(const struct warp_call *call, const struct fetch *fetch,
                        const struct texture *texture, unsigned lane, uint32_t *words) {
    int32_t position[3] = {0, 0, slice_of(call, fetch, texture, lane)};
    for (unsigned axis = 0; axis < fetch->geometry.axes; axis++)
        position[axis] = call->sources[fetch->coordinates + axis].narrow[lane] +
                         offset_of(call, fetch, axis, lane);
    sampler_fetch(texture, fetch->level ? call_source(call, fetch->level, lane) : 0, position,
                  words);
}

static void fetch_sampled(const struct warp_call *call, const struct fetch *fetch,
                          const struct texture *texture, unsigned lane, uint32_t *words) {
    struct sample_point point = {fetch->geometry.axes,
                                 .slice = slice_of(call, fetch, texture, lane)};
    for (unsigned axis = 0; axis < point.axes; axis++) {
        point.coordinates[axis] =
            float_of_bits(call->sources[fetch->coordinates + axis].narrow[lane]);
        point.offsets[axis] = offset_of(call, fetch, axis, lane);
    }
    if (fetch->level) point.level = float_source(call, fetch->level, lane);
    if (fetch->gradients[0]) point.level = level_from_gradients(call, fetch, texture, lane);
    if (fetch->geometry.cube) {
        if (!texture->is_cubemap)
            call_fault(call, lane, LAUNCH_ILLEGAL_ADDRESS,
                       "samples a texture that is no cubemap as one");
        uint32_t layer = min_u64(point.slice, texture->levels[0].slices / CUBE_FACES - 1);
        point.slice = layer * CUBE_FACES + sampler_project(point.coordinates);
        point.axes = 2;
    }
    if (fetch->gathered >= 0)
        sampler_gather(texture, &point, fetch->gathered, words);
    else
        sampler_filter(texture, &point, words);
}

// Returns the lanes that are still to be served.
static uint32_t try_shortcut(const struct warp_call *call, const struct fetch *fetch) {
    const struct abi_site *site = call->site;
    if (fetch->geometry.axes != 2 || site->source_count != 3 || fetch->gathered >= 0 ||
        site->result_count != TEXTURE_CHANNELS || site->form.types[0] == PTX_F16 ||
        site->form.types[1] != PTX_F32 || !(site->wide_sources & 1) || !call->mask)
        return call->mask;
    const uint64_t *handles = call->sources[0].wide;
    unsigned first = __builtin_ctz(call->mask);
    uint64_t differences = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) differences |= handles[lane] ^ handles[first];
    if (differences) return call->mask;
    return sampler_filter_interior(call_texture(call, first, false), call->sources + 1, call->mask,
                                   call->results);
}

static void run_fetch(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    struct fetch fetch = fetch_of(site);
    const struct texture *texture = NULL;
    uint64_t handle = 0;
    FOR_EACH_LANE (lane, try_shortcut(call, &fetch)) {
        if (!texture || handle != call_source(call, 0, lane))
            texture = call_texture(call, lane, false);
        handle = call_source(call, 0, lane);
        uint32_t words[TEXTURE_CHANNELS];
        if (site->form.types[1] == PTX_F32)
            fetch_sampled(call, &fetch, texture, lane, words);
        else
            fetch_whole(call, &fetch, texture, lane, words);
        for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
            call->results[i].narrow[lane] =
                site->form.types[0] == PTX_F16 ? half_of_float(float_of_bits(words[i])) : words[i];
        // A further result says whether the texels were resident.
        if (site->result_count > TEXTURE_CHANNELS) call_set_result(call, TEXTURE_CHANNELS, lane, 1);
    }
}

// Negative for a query that Heddle lacks.
static int64_t query(const struct ptx_form *form, const struct texture *texture, uint32_t level) {
    const struct texture_level *texels = &texture->levels[min_u64(level, texture->level_count - 1)];
    if (ptx_has(form, PTX_MOD_WIDTH)) return texels->width;
    if (ptx_has(form, PTX_MOD_HEIGHT)) return texels->height;
    if (ptx_has(form, PTX_MOD_DEPTH)) return texels->slices;
    if (ptx_has(form, PTX_MOD_NUM_MIPMAP_LEVELS)) return texture->level_count;
    if (ptx_has(form, PTX_MOD_NORMALIZED_COORDS)) return texture->normalized_coordinates;
    if (ptx_has(form, PTX_MOD_ARRAY_SIZE))
        return texture->is_layered ? texels->slices / (texture->is_cubemap ? CUBE_FACES : 1) : 0;
    return -1;
}

static void run_query(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    FOR_EACH_LANE (lane, call->mask) {
        const struct texture *texture = call_texture(call, lane, site->form.opcode == PTX_OP_SUQ);
        uint32_t level = site->source_count > 1 ? call_source(call, 1, lane) : 0;
        call_set_result(call, 0, lane, query(&site->form, texture, level));
    }
}

instruction_handler *texture_handler_for(const struct abi_site *site) {
    if (site->form.opcode == PTX_OP_TXQ || site->form.opcode == PTX_OP_SUQ)
        return query(&site->form, &(struct texture){.level_count = 1}, 0) < 0 ? NULL : run_query;
    struct fetch fetch = fetch_of(site);
    // Any operand left over is a value for a depth comparison.
    bool known = fetch.geometry.axes && fetch.end == site->source_count &&
                 fetch.coordinates + fetch.geometry.axes <= site_next_operand(site, 1) &&
                 site->result_count >= TEXTURE_CHANNELS;
    return known ? run_fetch : NULL;
}
