// The common fetch, a step at a time for all lanes so that the loops become vector code.
#include "engine/instructions/filter.h"
#include "engine/instructions/sampler.h"

enum { CORNERS = 4 };

// Negative for a lane that needs a texel outside.
INLINED void find_positions(const struct texture *texture, const uint32_t *restrict coordinates,
                            uint32_t size, int32_t *restrict positions) {
    bool normalized = texture->normalized_coordinates;
    int32_t linear = texture->linear_filter, last = (size - 1) * ONE, kept = linear ? -1 : -ONE;
    uint32_t limit = bits_of_float(normalized ? 1 : (float)size);
    float unit = normalized ? (float)(1 << filter_coordinate_bits(size)) : 2 * ONE;
    double scale = normalized ? 2.0 * ONE * size / unit : 1;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        // As integers, negative coordinates and NaN are above the limit too.
        int32_t inside = -(coordinates[lane] < limit);
        int32_t halves =
            (int32_t)((int32_t)(float_of_bits(coordinates[lane] & inside) * unit) * scale);
        int32_t position = (halves - linear * (ONE - 1)) >> 1 & kept;
        positions[lane] = position | ~inside | -(position > last);
    }
}

INLINED uint32_t load_word(const uint8_t *place) {
    uint32_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

INLINED void blend_channel(const uint8_t *texels, const uint32_t *restrict offsets,
                           const int32_t *restrict x, const int32_t *restrict y,
                           uint32_t texel_bytes, uint32_t row_bytes, uint32_t *restrict results) {
    uint32_t words[CORNERS][WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        const uint8_t *first = texels + offsets[lane];
        uint32_t right = x[lane] & (ONE - 1) ? texel_bytes : 0,
                 down = y[lane] & (ONE - 1) ? row_bytes : 0;
#pragma GCC unroll 4
        for (unsigned i = 0; i < CORNERS; i++)
            words[i][lane] = load_word(first + i % 2 * right + i / 2 * down);
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        int32_t weights[CORNERS];
        uint32_t taps[CORNERS];
        filter_weights(ONE, x[lane] & (ONE - 1), y[lane] & (ONE - 1), weights);
#pragma GCC unroll 4
        for (unsigned i = 0; i < CORNERS; i++)
            taps[i] = words[i][lane] & -(uint32_t)(weights[i] != 0);
        results[lane] = bits_of_float(filter_round(filter_sum(taps, weights, CORNERS, 24), 24));
    }
}

// What filtering makes of a float that has all the weight.
INLINED void filter_alone(uint32_t *words) {
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        int32_t magnitude = words[lane] & GPU_NAN;
        words[lane] = magnitude > 0x7f800000 ? GPU_NAN : magnitude < 0x00800000 ? 0 : words[lane];
    }
}

__attribute__((target_clones("avx2", "default"))) static uint32_t
filter_plane(const struct texture *texture, const union abi_lanes *coordinates,
             union abi_lanes *results) {
    const struct texture_level *level = texture->levels;
    uint32_t texel_bytes = texture_texel_bytes(texture), row_bytes = level->row_bytes;
    uint32_t offsets[WARP_SIZE], outside = 0, fractions = 0;
    int32_t x[WARP_SIZE], y[WARP_SIZE];
    find_positions(texture, coordinates[0].narrow, level->width, x);
    find_positions(texture, coordinates[1].narrow, level->height, y);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        int32_t bad = (x[lane] | y[lane]) >> 31;
        outside |= bad & 1U << lane;
        x[lane] &= ~bad;
        y[lane] &= ~bad;
        fractions |= (x[lane] | y[lane]) & (ONE - 1);
        offsets[lane] = (y[lane] >> 8) * row_bytes + (x[lane] >> 8) * texel_bytes;
    }
    for (size_t channel = 0; channel < TEXTURE_CHANNELS; channel++) {
        const uint8_t *texels = level->texels + 4 * channel;
        uint32_t *words = results[channel].narrow;
        if (channel >= texture->channels) {
            for (unsigned lane = 0; lane < WARP_SIZE; lane++) words[lane] = 0;
        } else if (fractions) {
            blend_channel(texels, offsets, x, y, texel_bytes, row_bytes, words);
        } else {
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                words[lane] = load_word(texels + offsets[lane]);
            if (texture->linear_filter) filter_alone(words);
        }
    }
    return outside;
}

uint32_t sampler_filter_interior(const struct texture *texture,
                                 const union abi_lanes coordinates[2], uint32_t mask,
                                 union abi_lanes results[TEXTURE_CHANNELS]) {
    const struct texture_level *level = texture->levels;
    bool suits = texture->channel_bits == 32 && texture->level_count == 1 && !texture->is_buffer &&
                 !texture->is_cubemap &&
                 (texture->kind == TEXTURE_FLOAT || !texture->linear_filter) &&
                 level->width <= 1 << 20 && level->height <= 1 << 20 &&
                 level->row_bytes * level->height <= UINT32_MAX;
    return suits ? mask & filter_plane(texture, coordinates, results) : mask;
}
