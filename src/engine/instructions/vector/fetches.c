// The common fetches, a step at a time for all of a warp's lanes. Each lane gets what sampler.c
// would give it.
#include "engine/instructions/filter.h"
#include "engine/instructions/vector/texels.h"

enum { CORNERS = 4 };

// Along one axis: the two texels that each lane lies between, and the weight of the second.
struct spans {
    union offsets ends[2];
    _Alignas(64) int32_t fractions[WARP_SIZE];
};

// The four texels of one plane, in row order.
struct corners {
    struct texels texels[CORNERS];
    _Alignas(64) int32_t weights[CORNERS][WARP_SIZE];
};

INLINED int32_t clamped(int32_t value, int32_t high) {
    value = value > 0 ? value : 0;
    return value < high ? value : high;
}

// In 512ths of a texel. Where the texture repeats, within one period; otherwise near the texture.
INLINED integers fine_positions(words given, int32_t size, bool normalized,
                                enum texture_address_mode mode) {
    // Subnormal numbers and NaN count as zero.
    floats at = (floats)(given & (words)((floats)(given & INT32_MAX) >= 0x1p-126F));
    if (!normalized) return floored(limited(at, -2, (float)size + 2) * (float)(2 * ONE));
    unsigned bits = filter_coordinate_bits(size), lost = bits - 9;
    bool repeats = mode == TEXTURE_WRAP || mode == TEXTURE_MIRROR;
    at = limited(at, repeats ? -0x1p24F : -2, repeats ? 0x1p24F : 2);
    if (repeats) at -= 2 * as_floats(truncated(at / 2));
    integers fixed = floored(at * (float)(1 << bits));
    if (repeats) fixed &= (1 << (bits + (mode == TEXTURE_MIRROR))) - 1;
    words low = (words)fixed & ((1U << lost) - 1);
    return (fixed >> lost) * size + (integers)(low * (uint32_t)size >> lost);
}

INLINED int32_t offset_of(int32_t index, int32_t size, int32_t step,
                          enum texture_address_mode mode) {
    switch (mode) {
    case TEXTURE_BORDER: return (uint32_t)index < (uint32_t)size ? index * step : -1;
    case TEXTURE_WRAP:
        return (index + (size & index >> 31) - (size & (size - 1 - index) >> 31)) * step;
    case TEXTURE_MIRROR: return clamped(index < size ? index : 2 * size - 1 - index, size) * step;
    default: return clamped(index, size - 1) * step;
    }
}

struct axis {
    const uint32_t *coordinates;
    int32_t size, step;
};

INLINED void find_spans_as(struct axis axis, bool linear, bool normalized,
                           enum texture_address_mode mode, struct spans *restrict spans) {
    union offsets fine;
    FOR_UNROLLED (part, PARTS)
        fine.parts[part] =
            fine_positions(((const words *)axis.coordinates)[part], axis.size, normalized, mode);
    EACH_LANE (lane) {
        int32_t position = (fine.lanes[lane] - linear * (ONE - 1)) >> 1;
        if (linear && mode == TEXTURE_CLAMP) position = clamped(position, (axis.size - 1) * ONE);
        for (int32_t end = 0; end <= linear; end++)
            spans->ends[end].lanes[lane] =
                offset_of((position >> 8) + end, axis.size, axis.step, mode);
        if (linear) spans->fractions[lane] = position & (ONE - 1);
    }
}

INLINED struct axis axis_of(const struct texture *texture, unsigned axis,
                            const uint32_t *coordinates) {
    return (struct axis){coordinates, texture->plain.sizes[axis], texture->plain.steps[axis]};
}

INLINED void find_spans(const struct texture *texture, unsigned number, const uint32_t *coordinates,
                        bool linear, struct spans *spans) {
    struct axis axis = axis_of(texture, number, coordinates);
    enum texture_address_mode mode = texture->address_modes[number];
    if (!texture->normalized_coordinates && mode != TEXTURE_BORDER)
        find_spans_as(axis, linear, false, TEXTURE_CLAMP, spans);
    else if (!texture->normalized_coordinates)
        find_spans_as(axis, linear, false, TEXTURE_BORDER, spans);
    else if (mode == TEXTURE_CLAMP)
        find_spans_as(axis, linear, true, TEXTURE_CLAMP, spans);
    else if (mode == TEXTURE_BORDER)
        find_spans_as(axis, linear, true, TEXTURE_BORDER, spans);
    else if (mode == TEXTURE_MIRROR)
        find_spans_as(axis, linear, true, TEXTURE_MIRROR, spans);
    else
        find_spans_as(axis, linear, true, TEXTURE_WRAP, spans);
}

INLINED void find_layers(const struct texture *texture, const uint32_t *restrict layers,
                         union offsets *restrict offsets) {
    uint32_t last = texture->plain.sizes[2] - 1, step = texture->plain.steps[2];
    FOR_UNROLLED (part, PARTS) offsets->parts[part] = (integers){0};
    if (layers)
        EACH_LANE (lane) offsets->lanes[lane] = (layers[lane] < last ? layers[lane] : last) * step;
}

INLINED struct texel_source source_of(const struct texture *texture, const uint32_t *border) {
    return (struct texel_source){&texture->plain, texture->plain.steps[0], border};
}

// As channel_word in sampler.c.
INLINED void read_words(const struct texture *texture, const struct texels *texels,
                        unsigned channel, uint32_t *lanes) {
    take_channel(texels, channel, texture->channel_bits, texture->kind == TEXTURE_SIGNED, lanes);
    if (texture->kind == TEXTURE_FLOAT && texture->channel_bits == 16)
        EACH_LANE (lane) lanes[lane] = bits_of_float(float_of_half(lanes[lane]));
}

static void note_taps(const struct texture *texture, struct taps *taps, unsigned row, uint32_t mask,
                      const union offsets *offsets) {
    const uint8_t *start = texture->plain.texels;
    taps->masks[row] = mask & ~negative_lanes(offsets->parts);
    EACH_LANE (lane) taps->texels[row][lane] = start + offsets->lanes[lane];
}

INLINED void read_nearest(const struct texture *texture, const struct plain_fetch *fetch,
                          const union offsets *offsets, union abi_lanes *results) {
    static const uint32_t zeros[TEXTURE_CHANNELS];
    struct texels texels;
    load_texels(source_of(texture, fetch->whole ? zeros : texture->border_texel), offsets, &texels);
    if (fetch->taps) note_taps(texture, fetch->taps, 0, fetch->mask, offsets);
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t *lanes = results[channel].narrow;
        read_words(texture, &texels, channel, lanes);
        if (!texture_is_scaled(texture)) continue;
        float largest = (float)texture_largest_value(texture, texture->channel_bits);
        FOR_UNROLLED (part, PARTS)
            ((floats *)lanes)[part] =
                limited(as_floats(((integers *)lanes)[part]) / largest, -1, 1);
    }
}

INLINED void fetch_nearest(const struct texture *texture, const struct plain_fetch *fetch,
                           union abi_lanes *results) {
    union offsets offsets;
    find_layers(texture, fetch->layers, &offsets);
    for (unsigned number = 0; number < fetch->axes; number++) {
        struct axis axis = axis_of(texture, number, fetch->coordinates[number].narrow);
        struct spans spans;
        if (fetch->whole)
            EACH_LANE (lane)
                spans.ends->lanes[lane] =
                    offset_of(axis.coordinates[lane], axis.size, axis.step, TEXTURE_BORDER);
        else
            find_spans(texture, number, axis.coordinates, false, &spans);
        EACH_LANE (lane)
            offsets.lanes[lane] = join_offsets(offsets.lanes[lane], spans.ends->lanes[lane]);
    }
    read_nearest(texture, fetch, &offsets, results);
}

INLINED void find_corner(const struct spans *restrict spans, unsigned corner, unsigned plane,
                         union offsets *restrict offsets) {
    EACH_LANE (lane)
        offsets->lanes[lane] = join_offsets(join_offsets(spans[0].ends[corner % 2].lanes[lane],
                                                         spans[1].ends[corner / 2].lanes[lane]),
                                            spans[2].ends[plane].lanes[lane]);
}

INLINED void load_corners(const struct texture *texture, const struct plain_fetch *fetch,
                          const struct spans *restrict spans, unsigned plane,
                          struct corners *restrict corners) {
    EACH_LANE (lane) {
        int32_t z = spans[2].fractions[lane], weights[CORNERS];
        filter_weights(plane ? z : ONE - z, spans[0].fractions[lane], spans[1].fractions[lane],
                       weights);
        FOR_UNROLLED (i, CORNERS) corners->weights[i][lane] = weights[i];
    }
    for (unsigned i = 0; i < CORNERS; i++) {
        union offsets offsets, weighted;
        find_corner(spans, i, plane, &offsets);
        load_texels(source_of(texture, texture->border_texel), &offsets, &corners->texels[i]);
        if (!fetch->taps) continue;
        EACH_LANE (lane) weighted.lanes[lane] = -corners->weights[i][lane];
        note_taps(texture, fetch->taps, plane * CORNERS + i,
                  fetch->mask & negative_lanes(weighted.parts), &offsets);
    }
}

// Sums of weighted floats, each exactly the sum of two floats.
struct exact_sums {
    _Alignas(64) float high[WARP_SIZE], low[WARP_SIZE];
};

// What filter_sum does, with the words cut off by turning them into integers of 28 bits at most.
// Returns the lanes whose largest word is too small, too large or not finite for that.
INLINED uint32_t sum_as_integers(const union lane_words *taps, const struct corners *corners,
                                 int precision, struct exact_sums *sums) {
    enum { LEAST_TOP = 32 << 23, MOST_TOP = 240 << 23, LOW_BITS = 14 };
    integers unfit[PARTS];
    FOR_UNROLLED (part, PARTS) {
        floats largest = {0};
        FOR_UNROLLED (i, CORNERS)
            largest = INTRINSIC(max_ps)(largest, (floats)(taps[i].parts[part] & 0x7f800000));
        integers top =
            (integers)limited(largest, float_of_bits(LEAST_TOP), float_of_bits(MOST_TOP));
        unfit[part] = (top != (integers)largest) & -(integers)largest;
        floats scale = (floats)(((257U + precision) << 23) - (words)top),
               unit = (floats)(top - ((3 + precision) << 23));
        words high = {0}, low = {0};
        FOR_UNROLLED (i, CORNERS) {
            integers whole = truncated((floats)taps[i].parts[part] * scale);
            words weights = ((const words *)corners->weights[i])[part];
            high += dot_shorts((words)(whole >> LOW_BITS), weights);
            low += dot_shorts((words)whole & ((1 << LOW_BITS) - 1), weights);
        }
        ((floats *)sums->high)[part] = as_floats((integers)high) * (unit * (float)(1 << LOW_BITS));
        ((floats *)sums->low)[part] = as_floats((integers)low) * unit;
    }
    return negative_lanes(unfit);
}

INLINED void blend_floats(const struct texture *texture, unsigned channel,
                          const struct corners *restrict planes, unsigned plane_count,
                          uint32_t *restrict results) {
    int precision = texture_precision(texture);
    union lane_words taps[2][CORNERS];
    struct exact_sums sums[2];
    uint32_t unfit = 0;
    FOR_UNROLLED (plane, plane_count) {
        FOR_UNROLLED (i, CORNERS) {
            read_words(texture, &planes[plane].texels[i], channel, taps[plane][i].lanes);
            FOR_UNROLLED (part, PARTS)
                taps[plane][i].parts[part] &=
                    (words)(-((integers *)planes[plane].weights[i])[part] >> 31);
        }
        unfit |= sum_as_integers(taps[plane], &planes[plane], precision, &sums[plane]);
    }
    EACH_LANE (lane) {
        double sum = (double)sums[0].high[lane] + sums[0].low[lane];
        if (plane_count > 1) sum += (double)sums[1].high[lane] + sums[1].low[lane];
        results[lane] = bits_of_float(filter_round(sum, precision));
    }
    FOR_EACH_LANE (lane, unfit) {
        double sum = 0;
        for (unsigned plane = 0; plane < plane_count; plane++) {
            int32_t weights[CORNERS];
            uint32_t own[CORNERS];
            FOR_UNROLLED (i, CORNERS) {
                weights[i] = planes[plane].weights[i][lane];
                own[i] = taps[plane][i].lanes[lane];
            }
            sum += filter_sum(own, weights, CORNERS, precision);
        }
        results[lane] = bits_of_float(filter_round(sum, precision));
    }
}

INLINED void blend_integers(unsigned bits, bool is_signed, unsigned channel,
                            const struct corners *restrict planes, unsigned plane_count,
                            uint32_t *restrict results) {
    union lane_words sums = {0}, read;
    FOR_UNROLLED (plane, plane_count)
        FOR_UNROLLED (i, CORNERS) {
            take_channel(&planes[plane].texels[i], channel, bits, is_signed, &read);
            FOR_UNROLLED (part, PARTS) {
                words weights = ((const words *)planes[plane].weights[i])[part];
                if (bits < 16 || is_signed)
                    sums.parts[part] += dot_shorts(read.parts[part], weights);
                else
                    sums.parts[part] += read.parts[part] * weights;
            }
        }
    float largest = is_signed ? INT16_MAX : UINT16_MAX;
    EACH_LANE (lane)
        results[lane] =
            bits_of_float((float)filter_narrow(sums.lanes[lane], bits, is_signed) / largest);
}

INLINED void blend(const struct texture *texture, const struct plain_fetch *fetch,
                   const struct spans *spans, unsigned plane_count, union abi_lanes *results) {
    struct corners planes[2];
    for (unsigned plane = 0; plane < plane_count; plane++)
        load_corners(texture, fetch, spans, plane, &planes[plane]);
    bool is_signed = texture->kind == TEXTURE_SIGNED;
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t *lanes = results[channel].narrow;
        if (texture->kind == TEXTURE_FLOAT)
            blend_floats(texture, channel, planes, plane_count, lanes);
        else if (texture->channel_bits == 8 && is_signed)
            blend_integers(8, true, channel, planes, plane_count, lanes);
        else if (texture->channel_bits == 8)
            blend_integers(8, false, channel, planes, plane_count, lanes);
        else if (is_signed)
            blend_integers(16, true, channel, planes, plane_count, lanes);
        else
            blend_integers(16, false, channel, planes, plane_count, lanes);
    }
}

// What filtering makes of floats that have all the weight.
static void read_centres(const struct texture *texture, const struct plain_fetch *fetch,
                         const struct spans *spans, union abi_lanes *results) {
    union offsets offsets;
    find_corner(spans, 0, 0, &offsets);
    read_nearest(texture, fetch, &offsets, results);
    for (unsigned channel = 0; channel < texture->channels; channel++)
        EACH_LANE (lane) {
            uint32_t word = results[channel].narrow[lane], magnitude = word & GPU_NAN;
            results[channel].narrow[lane] = magnitude > 0x7f800000   ? GPU_NAN
                                            : magnitude < 0x00800000 ? 0
                                                                     : word;
        }
}

__attribute__((noinline)) static void fetch_linear(const struct texture *texture,
                                                   const struct plain_fetch *fetch,
                                                   union abi_lanes *results) {
    static const union abi_lanes zeros;
    struct spans spans[3];
    // A row that is not a layer is sampled as a plane at y = 0.
    unsigned axes = fetch->axes + (fetch->axes == 1 && !texture->is_layered);
    for (unsigned axis = 0; axis < axes; axis++)
        find_spans(texture, axis, (axis < fetch->axes ? &fetch->coordinates[axis] : &zeros)->narrow,
                   true, &spans[axis]);
    for (unsigned axis = axes; axis < 3; axis++) {
        find_layers(texture, axis == 2 ? fetch->layers : NULL, &spans[axis].ends[0]);
        FOR_UNROLLED (part, PARTS)
            spans[axis].ends[1].parts[part] = ((integers *)spans[axis].fractions)[part] =
                (integers){0};
    }
    integers between = {0};
    FOR_UNROLLED (i, 3 * PARTS) between |= ((integers *)spans[i / PARTS].fractions)[i % PARTS];
    if (texture->channel_bits == 32 && !signs_of(-between))
        read_centres(texture, fetch, spans, results);
    else if (axes == 3)
        blend(texture, fetch, spans, 2, results);
    else
        blend(texture, fetch, spans, 1, results);
}

void AT_THIS_LEVEL(sampler_serve_warp)(const struct texture *texture,
                                       const struct plain_fetch *fetch, union abi_lanes *results) {
    if (!fetch->whole && texture->linear_filter && texture_can_blend(texture))
        fetch_linear(texture, fetch, results);
    else
        fetch_nearest(texture, fetch, results);
    FOR_UNROLLED (channel, TEXTURE_CHANNELS)
        if (channel >= texture->channels)
            FOR_UNROLLED (part, PARTS) ((words *)&results[channel])[part] = (words){0};
}
