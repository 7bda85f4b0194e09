// The texture unit: from coordinates to the four words that a fetch returns.
#pragma once

#include "abi/site.h"
#include "engine/instructions/levels.h"
#include "engine/instructions/texture.h"

enum { CUBE_FACES = 6 };

// Two levels of two planes of four texels.
enum { MOST_TAPS = 16 };

// The texels that count towards a warp's fetches. Each lane of a mask has one in that row.
struct taps {
    uint32_t masks[MOST_TAPS];
    const uint8_t *texels[MOST_TAPS][WARP_SIZE];
};

// `taps` is null unless an observer wants them, and `texel` for the border.
static inline void taps_add(struct taps *taps, unsigned lane, const uint8_t *texel) {
    if (!taps || !texel) return;
    unsigned row = 0;
    while (taps->masks[row] >> lane & 1) row++;
    taps->masks[row] |= 1U << lane;
    taps->texels[row][lane] = texel;
}

struct sample_point {
    unsigned axes; // 1, 2 or 3
    float coordinates[3];
    int32_t offsets[3]; // in texels
    uint32_t slice;     // for fewer than three axes; must exist
    float level;        // before the texture's bias and limits
    struct taps *taps;  // may be null
    unsigned lane;
};

// A loop would become a string instruction, which is slow to start.
static inline __attribute__((always_inline)) void clear_lanes(void *words) {
    typedef uint32_t word8 __attribute__((vector_size(32), aligned(4), may_alias));
#pragma GCC unroll 4
    for (size_t i = 0; i < WARP_SIZE / 8; i++) ((word8 *)words)[i] = (word8){0};
}

static inline size_t texture_texel_bytes(const struct texture *texture) {
    return (size_t)texture->channels * texture->channel_bits / 8;
}

// Integers that are read as floats from 0 or -1 to 1.
static inline bool texture_is_scaled(const struct texture *texture) {
    return texture->normalized_reads && texture->kind != TEXTURE_FLOAT &&
           texture->channel_bits < 32;
}

static inline bool texture_can_blend(const struct texture *texture) {
    return !texture->is_buffer && (texture->kind == TEXTURE_FLOAT || texture_is_scaled(texture));
}

static inline int32_t texture_largest_value(const struct texture *texture, unsigned bits) {
    return (1 << (bits - (texture->kind == TEXTURE_SIGNED))) - 1;
}

// The significant bits of a channel that holds floats.
static inline int texture_precision(const struct texture *texture) {
    return texture->channel_bits == 16 ? 11 : 24;
}

// Wrapping and mirroring need normalised coordinates.
static inline bool texture_clamps(const struct texture *texture, unsigned axis) {
    enum texture_address_mode mode = texture->address_modes[axis];
    return mode == TEXTURE_CLAMP || (mode != TEXTURE_BORDER && !texture->normalized_coordinates);
}

void sampler_prepare(struct texture *texture);
void sampler_filter(const struct texture *texture, const struct sample_point *point,
                    uint32_t words[TEXTURE_CHANNELS]);
// One channel of the four texels that a linear filter would blend.
void sampler_gather(const struct texture *texture, const struct sample_point *point,
                    unsigned channel, uint32_t words[TEXTURE_CHANNELS]);
// Reads and returns the texel at whole coordinates. Outside the texture: zeros, and null.
const uint8_t *sampler_fetch(const struct texture *texture, uint32_t level,
                             const int32_t position[3], uint32_t words[TEXTURE_CHANNELS]);
// Turns a direction into coordinates on the cube's face, and returns that face.
unsigned sampler_project(float coordinates[3]);

// A warp's fetches from one texture, with no level, offset or gradient.
struct plain_fetch {
    unsigned axes;
    const union abi_lanes *coordinates;
    const uint32_t *layers; // null if the instruction names none
    bool whole;             // the coordinates are integers
    struct taps *taps;      // may be null; holds none yet
    uint32_t mask;          // the lanes whose taps count
};

// A shortcut that gives every lane what sampler_filter or sampler_fetch would.
typedef void warp_sampler(const struct texture *texture, const struct plain_fetch *fetch,
                          union abi_lanes *results);
warp_sampler AT_EACH_LEVEL(sampler_serve_warp);

static inline bool sampler_can_serve_warp(const struct texture *texture, bool whole) {
    return whole ? texture->fetches_plainly : texture->samples_plainly;
}
