// Reads a texel for each lane of a warp.
#pragma once

#include "engine/instructions/sampler.h"
#include "engine/instructions/vector/vector.h"

// In bytes from the first texel. Negative for the border.
union offsets {
    integers parts[PARTS];
    int32_t lanes[WARP_SIZE];
};

union lane_words {
    words parts[PARTS];
    uint32_t lanes[WARP_SIZE];
};

// Each word of the lanes' texels, as memory holds it.
struct texels {
    union lane_words words[TEXTURE_CHANNELS];
};

INLINED int32_t join_offsets(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b) | (a | b) >> 31;
}

// Where texels come from.
struct texel_source {
    const struct abi_texture *texture;
    size_t bytes; // of one. Under four, it must be aligned
    const uint32_t *border;
};

// A load for each lane is quicker than a gather on most processors, and much quicker on some.
INLINED void load_quads(const uint8_t *start, words offsets, words *rows) {
    uint32_t each[LANES] __attribute__((aligned(sizeof offsets)));
    store_for_narrow_loads(offsets, each);
    FOR_UNROLLED (row, 4) {
        __m128i quads[QUADS];
        FOR_UNROLLED (quad, QUADS) quads[quad] = load_quad(start + each[4 * quad + row]);
        rows[row] = join_quads(quads);
    }
    transpose_quads(rows, 1);
}

INLINED words load_words(const uint8_t *start, int32_t length, words offsets) {
    words distances = offsets - offsets[0], found;
    if ((int32_t)offsets[0] <= length - (int32_t)sizeof found &&
        !signs_of((integers)(distances & ~(uint32_t)(sizeof found - 4)) != 0)) {
        memcpy(&found, start + offsets[0], sizeof found);
        return pick_words(found, distances / 4);
    }
    uint32_t each[LANES] __attribute__((aligned(sizeof offsets)));
    store_for_narrow_loads(offsets, each);
    __m128i quads[QUADS];
    FOR_UNROLLED (quad, QUADS) {
        int32_t four[4];
        FOR_UNROLLED (i, 4) memcpy(&four[i], start + each[4 * quad + i], sizeof *four);
        quads[quad] = _mm_setr_epi32(four[0], four[1], four[2], four[3]);
    }
    return join_quads(quads);
}

// The whole word around a narrow texel is read, which lies on the same page.
INLINED void load_texels(struct texel_source source, const union offsets *offsets,
                         struct texels *texels) {
    const uint8_t *start = source.texture->texels;
    int32_t length = source.texture->bytes;
    for (size_t part = 0; part < PARTS; part++) {
        words outside = (words)(offsets->parts[part] >> 31),
              at = (words)offsets->parts[part] & ~outside, found[TEXTURE_CHANNELS];
        size_t count = 1;
        if (source.bytes == 4) {
            found[0] = load_words(start, length, at);
        } else if (source.bytes < 4) {
            uint32_t odd = (uintptr_t)start % 4;
            found[0] = load_words(start - odd, length, (at + odd) & ~3U) >> (at + odd) % 4 * 8;
        } else if (source.bytes == 8) {
            FOR_UNROLLED (i, 2) found[i] = load_words(start + 4 * i, length - 4, at);
            count = 2;
        } else {
            load_quads(start, at, found);
            count = 4;
        }
        FOR_UNROLLED (i, TEXTURE_CHANNELS)
            if (i < count)
                texels->words[i].parts[part] = (found[i] & ~outside) | (source.border[i] & outside);
    }
}

// Extends it to 32 bits.
INLINED void take_channel(const struct texels *texels, unsigned channel, unsigned bits,
                          bool is_signed, void *lanes) {
    const union lane_words *from = &texels->words[channel * bits / 32];
    FOR_UNROLLED (part, PARTS) {
        words top = from->parts[part] << (32 - bits - channel * bits % 32);
        ((words *)lanes)[part] = bits == 32  ? from->parts[part]
                                 : is_signed ? (words)((integers)top >> (32 - bits))
                                             : top >> (32 - bits);
    }
}
