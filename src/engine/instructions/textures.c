// tex, tld4, txq and suq: reads their operands, and leaves the sampling to sampler.c.
#include "engine/instructions/families.h"
#include "engine/instructions/geometry.h"
#include "engine/instructions/half.h"
#include "engine/instructions/sampler.h"
#include "passes/unwritten.h"

#include <math.h>
#include <string.h>

// Where a fetch has its operands among the sources; 0 for one that it lacks.
struct fetch {
    struct geometry geometry;
    unsigned coordinates, level, gradients[2], offsets, end;
    int gathered;             // a channel, or -1
    unsigned values;          // results, not counting their "unwritten" bits in the checked tier
    warp_sampler *serve_warp; // null unless the fetch is plain
};

FITS_SITE_NOTES(struct fetch);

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
    bool has_shadows = site->result_count >= 2 * TEXTURE_CHANNELS;
    fetch.values = site->result_count / (has_shadows ? 2 : 1);
    if (!fetch.level && !fetch.gradients[0] && !fetch.offsets && fetch.gathered < 0 &&
        !fetch.geometry.cube)
        fetch.serve_warp = FOR_THIS_CPU(sampler_serve_warp);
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
                        const struct texture *texture, unsigned lane, struct taps *taps,
                        uint32_t *words) {
    int32_t position[3] = {0, 0, slice_of(call, fetch, texture, lane)};
    for (unsigned axis = 0; axis < fetch->geometry.axes; axis++)
        position[axis] = call->sources[fetch->coordinates + axis].narrow[lane] +
                         offset_of(call, fetch, axis, lane);
    uint32_t level = fetch->level ? call_source(call, fetch->level, lane) : 0;
    taps_add(taps, lane, sampler_fetch(texture, level, position, words));
}

static void fetch_sampled(const struct warp_call *call, const struct fetch *fetch,
                          const struct texture *texture, unsigned lane, struct taps *taps,
                          uint32_t *words) {
    struct sample_point point = {fetch->geometry.axes,
                                 .slice = slice_of(call, fetch, texture, lane), .taps = taps,
                                 .lane = lane};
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

// A result is as unwritten as its channel of a lone texel, and spoilt if such a channel is blended.
static void note_unwritten(const struct warp_call *call, const struct fetch *fetch,
                           const struct texture *texture, unsigned row, uint32_t mask,
                           const uint8_t *unwritten) {
    size_t bytes = texture->channel_bits / 8;
    bool gathers = fetch->gathered >= 0;
    bool computed = texture_is_scaled(texture) ||
                    (!gathers && texture->linear_filter && call->site->form.types[1] == PTX_F32);
    FOR_EACH_LANE (lane, mask) {
        for (size_t channel = 0; channel < texture->channels; channel++) {
            uint32_t bits = 0;
            memcpy(&bits, unwritten + ((size_t)lane * texture->channels + channel) * bytes, bytes);
            if (!bits || (gathers && (int)channel != fetch->gathered)) continue;
            if (texture->kind == TEXTURE_FLOAT && bytes == 2) bits *= 0x10001;
            call->results[fetch->values + (gathers ? row : channel)].narrow[lane] =
                computed ? (uint32_t)UNWRITTEN_COMPUTED : bits;
        }
    }
}

// The texels have been read already, which does no harm. A lane that is refused one gets zeros.
static void show_taps(const struct warp_call *call, const struct fetch *fetch,
                      const struct texture *texture, const struct taps *taps) {
    uint64_t addresses[WARP_SIZE], unwritten[WARP_SIZE * TEXTURE_CHANNELS / 2];
    struct warp_access access = {.kind = ACCESS_LOAD,
                                 .space = PTX_GLOBAL,
                                 .size = texture_texel_bytes(texture),
                                 .addresses = addresses};
    size_t unwritten_words = 0;
    if (call->site->result_count > fetch->values) {
        access.unwritten = (uint8_t *)unwritten;
        unwritten_words = (size_t)WARP_SIZE * access.size / sizeof *unwritten;
    }
    for (unsigned row = 0; row < MOST_TAPS; row++) {
        access.mask = taps->masks[row];
        if (!access.mask) continue;
        memcpy(addresses, (const void *)taps->texels[row], sizeof addresses);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) addresses[lane] += texture->address_bias;
        memset(unwritten, 0, unwritten_words * sizeof *unwritten);
        FOR_EACH_LANE (lane, access.mask & ~call_show_access(call, access))
            for (unsigned i = 0; i < TEXTURE_CHANNELS; i++) call->results[i].narrow[lane] = 0;
        uint64_t any = 0;
        for (size_t i = 0; i < unwritten_words; i++) any |= unwritten[i];
        if (any) note_unwritten(call, fetch, texture, row, access.mask, access.unwritten);
    }
}

static void fetch_from_one(const struct warp_call *call, const struct fetch *fetch, uint32_t mask) {
    const struct texture *texture = call_texture(call, __builtin_ctz(mask), false);
    bool whole = call->site->form.types[1] != PTX_F32;
    struct taps noted, *taps = call_is_watched(call) ? &noted : NULL;
    if (taps) memset(taps->masks, 0, sizeof taps->masks);
    // The shortcut would overwrite the results of lanes that were served before.
    if (fetch->serve_warp && mask & call->mask & -call->mask &&
        sampler_can_serve_warp(texture, whole)) {
        struct plain_fetch plain = {fetch->geometry.axes,
                                    call->sources + fetch->coordinates,
                                    fetch->geometry.layered ? call->sources[1].narrow : NULL,
                                    whole,
                                    taps,
                                    mask};
        fetch->serve_warp(texture, &plain, call->results);
        mask = 0;
    }
    FOR_EACH_LANE (lane, mask) {
        uint32_t words[TEXTURE_CHANNELS];
        (whole ? fetch_whole : fetch_sampled)(call, fetch, texture, lane, taps, words);
        for (unsigned i = 0; i < TEXTURE_CHANNELS; i++) call->results[i].narrow[lane] = words[i];
    }
    if (taps) show_taps(call, fetch, texture, taps);
}

static void run_fetch(const struct warp_call *call) {
    const struct fetch *fetch = call->notes;
    for (unsigned i = fetch->values; i < call->site->result_count; i++)
        clear_lanes(&call->results[i]);
    for (uint32_t left = call->mask, lanes; left; left &= ~lanes) {
        lanes = call_lanes_of_texture(call, left);
        fetch_from_one(call, fetch, lanes);
    }
    FOR_EACH_LANE (lane, call->site->form.types[0] == PTX_F16 ? call->mask : 0)
        for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
            call->results[i].narrow[lane] =
                half_of_float(float_of_bits(call->results[i].narrow[lane]));
    // A further result says whether the texels were resident.
    FOR_EACH_LANE (lane, fetch->values > TEXTURE_CHANNELS ? call->mask : 0)
        call_set_result(call, TEXTURE_CHANNELS, lane, 1);
}

// As on a GPU, layers count as the next axis.
static uint32_t queried_height(const struct texture *texture, const struct texture_level *level) {
    if (texture->axes > 1) return level->height;
    return texture->is_layered ? level->slices : !texture->is_surface;
}

static uint32_t queried_depth(const struct texture *texture, const struct texture_level *level) {
    if (texture->is_cubemap && !texture->is_surface)
        return texture->is_layered ? level->slices / CUBE_FACES : 0;
    return texture->axes + (texture->is_layered || texture->is_cubemap) > 2 ? level->slices : 0;
}

// Negative for a query that Heddle lacks.
static int64_t query(const struct ptx_form *form, const struct texture *texture, uint32_t level) {
    const struct texture_level *texels = &texture->levels[min_u64(level, texture->level_count - 1)];
    if (ptx_has(form, PTX_MOD_WIDTH)) return texels->width;
    if (ptx_has(form, PTX_MOD_HEIGHT)) return queried_height(texture, texels);
    if (ptx_has(form, PTX_MOD_DEPTH)) return queried_depth(texture, texels);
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

instruction_handler *texture_handler_for(const struct abi_site *site, void *notes) {
    if (site->form.opcode == PTX_OP_TXQ || site->form.opcode == PTX_OP_SUQ)
        return query(&site->form, &(struct texture){.level_count = 1}, 0) < 0 ? NULL : run_query;
    struct fetch fetch = *(struct fetch *)notes = fetch_of(site);
    // Any operand left over is a value for a depth comparison.
    bool known = fetch.geometry.axes && fetch.end == site->source_count &&
                 fetch.coordinates + fetch.geometry.axes <= site_next_operand(site, 1) &&
                 site->result_count >= TEXTURE_CHANNELS;
    return known ? run_fetch : NULL;
}
