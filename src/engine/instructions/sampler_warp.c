// The common fetches, a step at a time for all lanes so that the loops become vector code.
#include "engine/instructions/filter.h"
#include "engine/instructions/sampler.h"

#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < WARP_SIZE; (lane)++) // NOLINT

enum { CORNERS = 4, LONGEST_SAMPLED_AXIS = 1 << 20 };

// Where the lanes' first texels lie, and how far each lane is towards the next along each axis.
struct places {
    uint32_t offsets[WARP_SIZE];
    int32_t fractions[3][WARP_SIZE];
    uint32_t steps[3]; // in bytes
    uint32_t outside;  // lanes that need the border, or a texel across an edge
    bool between;      // some fraction is not zero
};

// The four texels of one plane, in row order. One without weight is the lane's first again.
struct corners {
    uint32_t offsets[CORNERS][WARP_SIZE];
    int32_t weights[CORNERS][WARP_SIZE];
};

// Negative for a lane that needs a texel outside.
INLINED void find_positions(const struct texture *texture, unsigned axis, int32_t linear,
                            const uint32_t *restrict coordinates, uint32_t size,
                            int32_t *restrict positions) {
    bool normalized = texture->normalized_coordinates;
    int32_t last = (size - 1) * ONE, kept = linear ? -1 : -ONE;
    int32_t clamps = -(int32_t)texture_clamps(texture, axis);
    uint32_t limit = bits_of_float(normalized ? 1 : (float)size);
    float unit = normalized ? (float)(1 << filter_coordinate_bits(size)) : 2 * ONE;
    double scale = normalized ? 2.0 * ONE * size / unit : 1;
    EACH_LANE (lane) {
        // As integers, negative coordinates and NaN are above the limit too. Both clamp to zero.
        int32_t inside = -(coordinates[lane] < limit), high = -(coordinates[lane] <= 0x7f800000);
        int32_t halves =
            (int32_t)((int32_t)(float_of_bits(coordinates[lane] & inside) * unit) * scale);
        int32_t position = (halves - linear * (ONE - 1)) >> 1 & kept;
        int32_t past = -(position > last) | (high & ~inside);
        int32_t clamped = (position & ~(position >> 31) & ~past) | (last & past);
        positions[lane] = (clamped & clamps) | ((position | ~inside | past) & ~clamps);
    }
}

INLINED void find_places(const struct texture *texture, const struct plain_fetch *fetch,
                         bool blends, struct places *restrict places) {
    const struct texture_level *level = texture->levels;
    uint32_t sizes[3] = {level->width, level->height, level->slices};
    uint32_t steps[3] = {texture_texel_bytes(texture), level->row_bytes, level->slice_bytes};
    int32_t bad[WARP_SIZE], positions[WARP_SIZE], fractions = 0;
    clear_lanes(places->offsets);
    clear_lanes(bad);
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t step = places->steps[axis] = steps[axis], size = sizes[axis];
        if (blends) clear_lanes(places->fractions[axis]);
        if (axis >= fetch->axes) continue;
        const uint32_t *restrict coordinates = fetch->coordinates[axis].narrow;
        if (fetch->whole) {
            EACH_LANE (lane) {
                bad[lane] |= -(coordinates[lane] >= size);
                places->offsets[lane] += coordinates[lane] * step;
            }
            continue;
        }
        find_positions(texture, axis, blends, coordinates, size, positions);
        EACH_LANE (lane) {
            bad[lane] |= positions[lane] >> 31;
            places->offsets[lane] += (positions[lane] >> 8) * step;
            fractions |= places->fractions[axis][lane] =
                positions[lane] & (ONE - 1) & ~(positions[lane] >> 31);
        }
    }
    const uint32_t *restrict layers = fetch->layers;
    if (layers)
        EACH_LANE (lane)
            places->offsets[lane] +=
                (layers[lane] < sizes[2] ? layers[lane] : sizes[2] - 1) * steps[2];
    uint32_t outside = 0;
    EACH_LANE (lane) {
        outside |= bad[lane] & 1U << lane;
        places->offsets[lane] &= ~bad[lane];
    }
    places->outside = outside;
    places->between = fractions;
}

// As channel_word in sampler.c.
INLINED void load_words(const struct texture *texture, unsigned channel,
                        const uint32_t *restrict offsets, uint32_t *restrict words) {
    unsigned bits = texture->channel_bits;
    const uint8_t *texels = texture->levels->texels + channel * bits / 8;
    if (bits == 32) {
#pragma GCC unroll 32
        EACH_LANE (lane) memcpy(&words[lane], texels + offsets[lane], sizeof *words);
        return;
    }
    if (bits == 8) {
#pragma GCC unroll 32
        EACH_LANE (lane) words[lane] = texels[offsets[lane]];
    } else {
#pragma GCC unroll 32
        EACH_LANE (lane)
            words[lane] = texels[offsets[lane]] | texels[offsets[lane] + (size_t)1] << 8;
    }
    if (texture->kind == TEXTURE_SIGNED)
        EACH_LANE (lane) words[lane] = (int32_t)(words[lane] << (32 - bits)) >> (32 - bits);
    if (texture->kind == TEXTURE_FLOAT)
        EACH_LANE (lane) words[lane] = bits_of_float(float_of_half(words[lane]));
}

INLINED void note_taps(const struct texture *texture, struct taps *taps, unsigned row,
                       uint32_t mask, const uint32_t *offsets) {
    taps->masks[row] = mask;
    EACH_LANE (lane) taps->texels[row][lane] = texture->levels->texels + offsets[lane];
}

INLINED void read_nearest(const struct texture *texture, const struct places *places, bool filters,
                          union abi_lanes *results) {
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t *restrict words = results[channel].narrow;
        load_words(texture, channel, places->offsets, words);
        if (texture_is_scaled(texture)) {
            float largest = (float)texture_largest_value(texture, texture->channel_bits);
            int32_t least = -(int32_t)largest;
            EACH_LANE (lane) {
                int32_t value = (int32_t)words[lane];
                words[lane] = bits_of_float((float)(value < least ? least : value) / largest);
            }
        } else if (filters) {
            // What filtering makes of a float that has all the weight.
            EACH_LANE (lane) {
                int32_t magnitude = words[lane] & GPU_NAN;
                words[lane] = magnitude > 0x7f800000   ? GPU_NAN
                              : magnitude < 0x00800000 ? 0
                                                       : words[lane];
            }
        }
    }
}

INLINED void find_corners(const struct places *restrict places, bool far,
                          struct corners *restrict corners) {
    int32_t flip = far ? 0 : -1;
    EACH_LANE (lane) {
        int32_t x = places->fractions[0][lane], y = places->fractions[1][lane],
                z = places->fractions[2][lane], weights[CORNERS];
        filter_weights((z & ~flip) | ((ONE - z) & flip), x, y, weights);
#pragma GCC unroll 4
        for (unsigned i = 0; i < CORNERS; i++) {
            uint32_t step =
                i % 2 * places->steps[0] + i / 2 * places->steps[1] + (places->steps[2] & ~flip);
            corners->weights[i][lane] = weights[i];
            corners->offsets[i][lane] =
                places->offsets[lane] + (step & -(uint32_t)(weights[i] != 0));
        }
    }
}

INLINED void add_floats(const struct corners *restrict corners, uint32_t words[CORNERS][WARP_SIZE],
                        int precision, double *restrict sums) {
    EACH_LANE (lane) {
        int32_t weights[CORNERS];
        uint32_t taps[CORNERS];
#pragma GCC unroll 4
        for (unsigned i = 0; i < CORNERS; i++) {
            weights[i] = corners->weights[i][lane];
            taps[i] = words[i][lane] & -(uint32_t)(weights[i] != 0);
        }
        sums[lane] += filter_sum(taps, weights, CORNERS, precision);
    }
}

// The limits come first and by themselves, or the division would be moved into their branches.
INLINED void scale_sums(int32_t *restrict sums, unsigned bits, bool is_signed,
                        uint32_t *restrict results) {
    float largest = is_signed ? INT16_MAX : UINT16_MAX;
    EACH_LANE (lane) sums[lane] = filter_narrow(sums[lane], bits, is_signed);
    EACH_LANE (lane) results[lane] = bits_of_float((float)sums[lane] / largest);
}

INLINED void blend_channel(const struct texture *texture, unsigned channel,
                           const struct corners *planes, unsigned plane_count,
                           uint32_t *restrict results) {
    int precision = texture_precision(texture);
    double sums[WARP_SIZE];
    int32_t integers[WARP_SIZE];
    clear_lanes(sums);
    clear_lanes(sums + WARP_SIZE / 2);
    clear_lanes(integers);
    for (const struct corners *corners = planes; corners < planes + plane_count; corners++) {
        uint32_t words[CORNERS][WARP_SIZE];
        for (unsigned i = 0; i < CORNERS; i++)
            load_words(texture, channel, corners->offsets[i], words[i]);
        if (texture->kind == TEXTURE_FLOAT) add_floats(corners, words, precision, sums);
        for (unsigned i = 0; texture->kind != TEXTURE_FLOAT && i < CORNERS; i++)
            EACH_LANE (lane) integers[lane] += corners->weights[i][lane] * (int32_t)words[i][lane];
    }
    bool is_signed = texture->kind == TEXTURE_SIGNED;
    if (texture->kind == TEXTURE_FLOAT)
        EACH_LANE (lane) results[lane] = bits_of_float(filter_round(sums[lane], precision));
    else if (texture->channel_bits == 8 && !is_signed)
        scale_sums(integers, 8, false, results);
    else if (texture->channel_bits == 8)
        scale_sums(integers, 8, true, results);
    else
        scale_sums(integers, 16, is_signed, results);
}

INLINED void blend(const struct texture *texture, const struct plain_fetch *fetch,
                   struct places *places, uint32_t served, union abi_lanes *results) {
    struct corners planes[2];
    unsigned plane_count = fetch->axes == 3 ? 2 : 1;
    FOR_EACH_LANE (lane, places->outside)
        for (unsigned axis = 0; axis < 3; axis++) places->fractions[axis][lane] = 0;
    for (unsigned z = 0; z < plane_count; z++) {
        find_corners(places, z, &planes[z]);
        for (unsigned i = 0; fetch->taps && i < CORNERS; i++) {
            uint32_t weighted = 0;
            EACH_LANE (lane) weighted |= (uint32_t)(planes[z].weights[i][lane] != 0) << lane;
            note_taps(texture, fetch->taps, z * CORNERS + i, served & weighted,
                      planes[z].offsets[i]);
        }
    }
    for (unsigned channel = 0; channel < texture->channels; channel++)
        blend_channel(texture, channel, planes, plane_count, results[channel].narrow);
}

__attribute__((target_clones("avx2", "default"))) static uint32_t
serve(const struct texture *texture, const struct plain_fetch *fetch, bool blends, uint32_t mask,
      union abi_lanes *results) {
    struct places places;
    find_places(texture, fetch, blends, &places);
    uint32_t served = mask & ~places.outside;
    if (blends && (places.between || texture->channel_bits < 32)) {
        blend(texture, fetch, &places, served, results);
    } else {
        read_nearest(texture, &places, blends, results);
        if (fetch->taps) note_taps(texture, fetch->taps, 0, served, places.offsets);
    }
    for (unsigned channel = texture->channels; channel < TEXTURE_CHANNELS; channel++)
        clear_lanes(&results[channel]);
    return mask & ~served;
}

static bool can_sample(const struct texture *texture, const struct plain_fetch *fetch,
                       bool blends) {
    const struct texture_level *level = texture->levels;
    // A row that is not a layer blends with what lies above it, unless that is the row itself.
    if (blends && fetch->axes == 1 && !texture->is_layered && !texture_clamps(texture, 1))
        return false;
    return texture->level_count == 1 && !texture->is_buffer && !texture->is_cubemap &&
           max_u64(level->width, level->height) <= LONGEST_SAMPLED_AXIS;
}

uint32_t sampler_serve_warp(const struct texture *texture, const struct plain_fetch *fetch,
                            uint32_t mask, union abi_lanes results[TEXTURE_CHANNELS]) {
    const struct texture_level *level = texture->levels;
    bool blends = !fetch->whole && texture->linear_filter &&
                  (texture->kind == TEXTURE_FLOAT || texture_is_scaled(texture));
    bool suits = !texture->srgb && level->slice_bytes * level->slices <= UINT32_MAX &&
                 (fetch->whole || can_sample(texture, fetch, blends));
    return suits ? serve(texture, fetch, blends, mask, results) : mask;
}
