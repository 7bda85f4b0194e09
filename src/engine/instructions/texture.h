// A texture or surface object: where its texels lie, and how tex samples them.
#pragma once

#include "abi/texture.h"

enum { TEXTURE_MAX_LEVELS = 18 };

// These two are numbered like cudaChannelFormatKind and cudaTextureAddressMode.
enum texture_kind { TEXTURE_SIGNED, TEXTURE_UNSIGNED, TEXTURE_FLOAT };
enum texture_address_mode { TEXTURE_WRAP, TEXTURE_CLAMP, TEXTURE_MIRROR, TEXTURE_BORDER };

// Texel (x, y) of slice z is at texels + z * slice_bytes + y * row_bytes + x * the texel's size.
// Slices are the planes of a 3-D array, or its layers, or a cubemap's faces (layer * 6 + face).
struct texture_level {
    uint8_t *texels; // as the host reaches them
    uint32_t width;
    uint32_t height, slices; // 1 where there is no such dimension
    size_t row_bytes, slice_bytes;
};

struct texture {
    struct texture_level levels[TEXTURE_MAX_LEVELS];
    uint32_t level_count;  // 1 unless mipmapped
    uint64_t address_bias; // added to where the host finds a texel, gives the program's address
    uint8_t axes;          // 1, 2 or 3, not counting layers and faces
    uint8_t channels;      // 1, 2 or 4
    uint8_t channel_bits;  // 8, 16 or 32
    enum texture_kind kind;
    bool is_surface;
    bool is_buffer; // cudaResourceTypeLinear: never filtered, and zero outside
    bool is_layered, is_cubemap;

    // As in cudaTextureDesc, unadjusted. Zeros for a surface.
    enum texture_address_mode address_modes[3];
    bool linear_filter, linear_level_filter;
    bool normalized_coordinates;
    bool normalized_reads; // cudaReadModeNormalizedFloat
    bool srgb, seamless_cubemap;
    float border[4];
    float level_bias, min_level, max_level;

    // What sampler_prepare makes of the rest, for code that serves a warp at once.
    struct abi_texture plain;                // the first level
    bool has_near_texels;                    // their offsets fit an int
    bool fetches_plainly, samples_plainly;   // a struct plain_fetch, whole or not, needs no more
    uint32_t border_texel[TEXTURE_CHANNELS]; // as memory would hold it

    void *owner; // for the runtime's own use
};
