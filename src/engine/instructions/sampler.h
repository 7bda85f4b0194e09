// The texture unit: from coordinates to the four words that a fetch returns.
#pragma once

#include "abi/site.h"
#include "engine/instructions/texture.h"

enum { TEXTURE_CHANNELS = 4, CUBE_FACES = 6 };

struct sample_point {
    unsigned axes; // 1, 2 or 3
    float coordinates[3];
    int32_t offsets[3]; // in texels
    uint32_t slice;     // for fewer than three axes; must exist
    float level;        // before the texture's bias and limits
};

static inline size_t texture_texel_bytes(const struct texture *texture) {
    return (size_t)texture->channels * texture->channel_bits / 8;
}

void sampler_filter(const struct texture *texture, const struct sample_point *point,
                    uint32_t words[TEXTURE_CHANNELS]);
// One channel of the four texels that a linear filter would blend.
void sampler_gather(const struct texture *texture, const struct sample_point *point,
                    unsigned channel, uint32_t words[TEXTURE_CHANNELS]);
// The texel at whole coordinates, or zeros outside the texture.
void sampler_fetch(const struct texture *texture, uint32_t level, const int32_t position[3],
                   uint32_t words[TEXTURE_CHANNELS]);
// Turns a direction into coordinates on the cube's face, and returns that face.
unsigned sampler_project(float coordinates[3]);

// A shortcut for a whole warp's fetches from a plane: serves those lanes of `mask` whose texels lie
// inside it and hold 32-bit channels, as sampler_filter would, and returns the others.
uint32_t sampler_filter_interior(const struct texture *texture,
                                 const union abi_lanes coordinates[2], uint32_t mask,
                                 union abi_lanes results[TEXTURE_CHANNELS]);
