// A texture's first level, in the form in which code for a whole warp reads it.
#pragma once

#include "support/base.h"

enum { TEXTURE_CHANNELS = 4 };

struct abi_texture {
    const uint8_t *texels;
    int32_t bytes;
    int32_t sizes[3], steps[3]; // in texels; in bytes
    float last_centres[3];

    // Generated code may fetch by itself where a result is just a channel of one texel: at whole
    // coordinates, with zeros outside; or at others that are in texels and clamped.
    bool fetches_inline, samples_inline;
    bool filters; // so the latter holds only at texels' centres
    // A channel lies so many bytes into its texel. It is extended from its top bit, and then
    // masked.
    uint32_t channel_starts[TEXTURE_CHANNELS], channel_masks[TEXTURE_CHANNELS];
    uint32_t spare_bits; // of a word that holds one
};
