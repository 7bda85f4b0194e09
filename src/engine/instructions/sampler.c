// Addressing and filtering in the hardware's fixed point, as measured on a GPU: positions, levels
// and weights have 8 fractional bits, and normalised integers are blended to 16 bits.
#include "engine/instructions/sampler.h"
#include "engine/instructions/filter.h"

#include <math.h>
#include <string.h>

enum { OUTSIDE = -1, MAX_TAPS = 6 };

// The two texels along one axis that a position lies between.
struct span {
    int32_t indices[2]; // or OUTSIDE
    int32_t fraction;   // the weight of the second
};

struct blend {
    const struct texture *texture;
    const struct sample_point *point;
    double sums[TEXTURE_CHANNELS];
    // The texels of one plane that have a weight, not yet added.
    const uint8_t *texels[MAX_TAPS];
    int32_t weights[MAX_TAPS];
    unsigned count;
};

// Saturates, and takes NaN as 0.
INLINED int64_t floor_of(double value) {
    if (!(fabs(value) < 0x1p52))
        return value > 0 ? INT64_C(1) << 52 : value < 0 ? -(INT64_C(1) << 52) : 0;
    int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

INLINED int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

INLINED int32_t resolve(const struct texture *texture, unsigned axis, int64_t index, int64_t size) {
    if (index >= 0 && index < size) return index;
    enum texture_address_mode mode = texture->address_modes[axis];
    if (mode == TEXTURE_BORDER || texture->is_buffer ||
        (texture->is_cubemap && texture->seamless_cubemap))
        return OUTSIDE;
    if (texture_clamps(texture, axis)) return clamp(index, 0, size - 1);
    int64_t period = mode == TEXTURE_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    return index < size ? index : period - 1 - index;
}

// A coordinate in texels, with eight fractional bits more than positions keep.
INLINED int64_t fine_position(const struct texture *texture, float coordinate, uint32_t size) {
    if (fabsf(coordinate) < 0x1p-126F) return 0;
    if (!texture->normalized_coordinates && !texture->is_cubemap)
        return floor_of(coordinate * 0x1p16);
    double unit = 1 << filter_coordinate_bits(size);
    // Far out, a float is a whole even number, which wraps and mirrors as any other does.
    double near = coordinate > 0x1p24F ? 0x1p24 : coordinate < -0x1p24F ? -0x1p24 : coordinate;
    if (fabs(near) > 64) near = fmod(near, 2) + copysign(62, near);
    return floor_of(near * unit) * size >> (filter_coordinate_bits(size) - 16);
}

INLINED int64_t position_of(const struct texture *texture, const struct sample_point *point,
                            unsigned axis, uint32_t size, bool linear) {
    int64_t fine = fine_position(texture, point->coordinates[axis], size);
    int64_t position = linear ? ((fine + ONE / 2) >> 8) - ONE / 2 : fine >> 16;
    return (linear ? position : position * ONE) + (int64_t)point->offsets[axis] * ONE;
}

INLINED struct span span_of(const struct texture *texture, const struct sample_point *point,
                            unsigned axis, uint32_t size, bool linear) {
    int64_t position = position_of(texture, point, axis, size, linear);
    int32_t first = resolve(texture, axis, position >> 8, size);
    int32_t second = linear ? resolve(texture, axis, (position >> 8) + 1, size) : first;
    bool clamped = first == second && texture_clamps(texture, axis);
    return (struct span){{first, second}, clamped ? 0 : position & (ONE - 1)};
}

// Null for the border.
INLINED const uint8_t *texel_at(const struct texture *texture, const struct texture_level *level,
                                int32_t x, int32_t y, int32_t slice) {
    if ((x | y | slice) < 0) return NULL;
    return level->texels + slice * level->slice_bytes + y * level->row_bytes +
           x * texture_texel_bytes(texture);
}

// The border colour is stored in the texture's own format.
static uint32_t border_bits(const struct texture *texture, unsigned channel) {
    float value = texture->is_buffer ? 0 : texture->border[channel];
    unsigned bits = texture->channel_bits;
    if (texture->kind == TEXTURE_FLOAT && bits == 16)
        return half_of_float(float_of_bits(bits_of_float(value) & 0xffffe000));
    if (!texture_is_scaled(texture)) return low_bits(bits_of_float(value), bits);
    int64_t unit = 16 << bits;
    int64_t fixed =
        clamp(floor_of(value * (double)unit), texture->kind == TEXTURE_SIGNED ? -unit : 0, unit);
    return low_bits((fixed * texture_largest_value(texture, bits) + unit / 2) >> (bits + 4), bits);
}

static void allow_inline_fetches(struct texture *texture) {
    struct abi_texture *plain = &texture->plain;
    unsigned bits = texture->channel_bits;
    plain->fetches_inline = texture->fetches_plainly && (uintptr_t)plain->texels % 4 == 0 &&
                            !texture_is_scaled(texture) &&
                            (texture->kind != TEXTURE_FLOAT || bits == 32);
    plain->samples_inline =
        plain->fetches_inline && texture->samples_plainly && !texture->normalized_coordinates;
    plain->filters = texture->linear_filter && texture_can_blend(texture);
    for (unsigned axis = 0; axis < 3; axis++) {
        plain->samples_inline &= texture_clamps(texture, axis);
        plain->last_centres[axis] = (float)plain->sizes[axis] - 0.5F;
    }
    plain->spare_bits = 32 - bits;
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        plain->channel_starts[channel] = channel * bits / 8;
        plain->channel_masks[channel] =
            low_bits(UINT32_MAX, texture->kind == TEXTURE_SIGNED ? 32 : bits);
    }
}

void sampler_prepare(struct texture *texture) {
    enum { LONGEST_SAMPLED_AXIS = 1 << 18 };
    const struct texture_level *level = texture->levels;
    texture->plain = (struct abi_texture){
        level->texels,
        (int32_t)(level->slice_bytes * level->slices),
        {level->width, level->height, level->slices},
        .steps = {texture_texel_bytes(texture), level->row_bytes, level->slice_bytes}};
    texture->has_near_texels = level->slice_bytes * level->slices <= INT32_MAX - 4;
    texture->fetches_plainly = texture->has_near_texels && !texture->srgb;
    texture->samples_plainly = texture->fetches_plainly && texture->level_count == 1 &&
                               !texture->is_buffer && !texture->is_cubemap &&
                               max_u64(level->width, level->height) <= LONGEST_SAMPLED_AXIS;
    allow_inline_fetches(texture);
    memset(texture->border_texel, 0, sizeof texture->border_texel);
    for (unsigned channel = 0, at = 0; channel < texture->channels;
         channel++, at += texture->channel_bits)
        texture->border_texel[at / 32] |= border_bits(texture, channel) << at % 32;
}

// A float's bits, or an integer extended to 32.
INLINED uint32_t channel_word(const struct texture *texture, const uint8_t *texel, size_t channel) {
    uint32_t word = 0;
    uint16_t half;
    if (!texel) {
        word = border_bits(texture, channel);
    } else if (texture->channel_bits == 32) {
        memcpy(&word, texel + 4 * channel, 4);
        return word;
    } else if (texture->channel_bits == 16) {
        memcpy(&half, texel + 2 * channel, 2);
        word = half;
    } else {
        word = texel[channel];
    }
    if (texture->kind == TEXTURE_SIGNED) return sign_extend(word, texture->channel_bits);
    return texture->kind == TEXTURE_FLOAT && texture->channel_bits == 16
               ? bits_of_float(float_of_half(word))
               : word;
}

INLINED bool is_srgb(const struct texture *texture, unsigned channel) {
    return texture->srgb && channel < 3 && texture->kind == TEXTURE_UNSIGNED &&
           texture->channel_bits == 8;
}

static double decode_srgb(uint32_t word) {
    double value = word / 255.0;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

INLINED uint32_t read_channel(const struct texture *texture, const uint8_t *texel,
                              unsigned channel) {
    if (channel >= texture->channels) return 0;
    uint32_t word = channel_word(texture, texel, channel);
    if (!texture_is_scaled(texture)) return word;
    if (is_srgb(texture, channel)) return bits_of_float(decode_srgb(word));
    float value =
        (float)(int32_t)word / (float)texture_largest_value(texture, texture->channel_bits);
    return bits_of_float(value < -1 ? -1 : value);
}

INLINED void read_texel(const struct texture *texture, const uint8_t *texel, uint32_t *words) {
    memset(words, 0, TEXTURE_CHANNELS * sizeof *words);
    for (unsigned i = 0; i < texture->channels; i++) words[i] = read_channel(texture, texel, i);
}

INLINED void add_texel(struct blend *blend, const uint8_t *texel, int32_t weight) {
    taps_add(blend->point->taps, blend->point->lane, texel);
    blend->texels[blend->count] = texel;
    blend->weights[blend->count++] = weight;
}

INLINED void sum_plane(struct blend *blend) {
    const struct texture *texture = blend->texture;
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        uint32_t words[MAX_TAPS];
        for (unsigned i = 0; i < blend->count; i++)
            words[i] = channel_word(texture, blend->texels[i], channel);
        if (texture->kind == TEXTURE_FLOAT)
            blend->sums[channel] +=
                filter_sum(words, blend->weights, blend->count, texture_precision(texture));
        for (unsigned i = 0; texture->kind != TEXTURE_FLOAT && i < blend->count; i++)
            blend->sums[channel] +=
                blend->weights[i] *
                (is_srgb(texture, channel) ? decode_srgb(words[i]) * 255 : (int32_t)words[i]);
    }
    blend->count = 0;
}

INLINED float finish_blend(const struct texture *texture, double sum) {
    if (texture->kind == TEXTURE_FLOAT) return filter_round(sum, texture_precision(texture));
    int32_t fixed =
        filter_narrow((int32_t)sum, texture->channel_bits, texture->kind == TEXTURE_SIGNED);
    return (float)fixed / (float)texture_largest_value(texture, 16);
}

// For each face, the direction's component along s, along t and outwards: 1 is +x, -3 is -z.
static const int face_axes[CUBE_FACES][3] = {{-3, -2, 1}, {3, -2, -1}, {1, 3, 2},
                                             {1, -3, -2}, {1, -2, 3},  {-1, -2, -3}};

unsigned sampler_project(float coordinates[3]) {
    float x = fabsf(coordinates[0]), y = fabsf(coordinates[1]), z = fabsf(coordinates[2]);
    unsigned axis = z >= x && z >= y ? 2 : y >= x, face = 2 * axis + (coordinates[axis] < 0);
    float scale = 1 / fabsf(coordinates[axis]), projected[2];
    for (unsigned i = 0; i < 2; i++) {
        int along = face_axes[face][i];
        float component = along > 0 ? coordinates[along - 1] : -coordinates[-along - 1];
        projected[i] = (float)((component * scale + 1.0) / 2);
    }
    memcpy(coordinates, projected, sizeof projected);
    return face;
}

// A texel just off one edge of a face is the nearest one on the face beyond it.
static const uint8_t *texel_across_seam(const struct texture *texture,
                                        const struct texture_level *level, int64_t x, int64_t y,
                                        uint32_t slice) {
    int64_t size = level->width;
    float on_face[3] = {(float)(2 * x + 1 - size), (float)(2 * y + 1 - size), (float)size},
          direction[3] = {0};
    for (unsigned i = 0; i < 3; i++) {
        int along = face_axes[slice % CUBE_FACES][i];
        direction[(along > 0 ? along : -along) - 1] = along > 0 ? on_face[i] : -on_face[i];
    }
    slice += sampler_project(direction) - slice % CUBE_FACES;
    return texel_at(texture, level, clamp(floor_of(direction[0] * (double)size), 0, size - 1),
                    clamp(floor_of(direction[1] * (double)size), 0, size - 1), slice);
}

static void add_across_seam(struct blend *blend, const struct texture_level *level,
                            const struct sample_point *point, unsigned corner, int32_t weight) {
    const struct texture *texture = blend->texture;
    int64_t last = level->width - 1;
    int64_t x = (position_of(texture, point, 0, level->width, true) >> 8) + corner % 2;
    int64_t y = (position_of(texture, point, 1, level->width, true) >> 8) + corner / 2;
    int64_t inner_x = clamp(x, 0, last), inner_y = clamp(y, 0, last);
    if (x != inner_x && y != inner_y) {
        // Only three texels meet at a corner of the cube, and they share the fourth's weight.
        int32_t third = (weight + 1) / 3;
        add_texel(blend, texel_across_seam(texture, level, x, inner_y, point->slice), third);
        add_texel(blend, texel_across_seam(texture, level, inner_x, y, point->slice), third);
        x = inner_x, y = inner_y, weight -= 2 * third;
    }
    add_texel(blend, texel_across_seam(texture, level, x, y, point->slice), weight);
}

INLINED void find_spans(const struct texture *texture, const struct texture_level *level,
                        const struct sample_point *point, bool linear, struct span spans[3]) {
    spans[0] = span_of(texture, point, 0, level->width, linear);
    // A row that is not a layer is sampled as a plane at y = 0, so it blends with the border.
    spans[1] = point->axes > 1 || !texture->is_layered
                   ? span_of(texture, point, 1, level->height, linear)
                   : (struct span){{0}, 0};
    spans[2] = point->axes > 2 ? span_of(texture, point, 2, level->slices, linear)
                               : (struct span){{point->slice}, 0};
}

// A weight is split along z, then x, then y, and rounded each time.
INLINED void add_level(struct blend *blend, const struct texture_level *level,
                       const struct sample_point *point, int32_t weight) {
    const struct texture *texture = blend->texture;
    struct span spans[3];
    find_spans(texture, level, point, texture->linear_filter, spans);
    int32_t far = weight - filter_share(weight, ONE - spans[2].fraction);
    for (unsigned z = 0; z < (far ? 2 : 1); z++) {
        int32_t weights[4];
        filter_weights(z ? far : weight - far, spans[0].fraction, spans[1].fraction, weights);
        for (unsigned corner = 0; corner < 4; corner++) {
            if (!weights[corner]) continue;
            const uint8_t *texel = texel_at(texture, level, spans[0].indices[corner % 2],
                                            spans[1].indices[corner / 2], spans[2].indices[z]);
            if (!texel && texture->is_cubemap && texture->seamless_cubemap)
                add_across_seam(blend, level, point, corner, weights[corner]);
            else
                add_texel(blend, texel, weights[corner]);
        }
        sum_plane(blend);
    }
}

static int32_t level_of(const struct texture *texture, float wanted) {
    int64_t level = floor_of(wanted * (double)ONE) + (int64_t)(texture->level_bias * ONE);
    level = clamp(level, floor_of(texture->min_level * ONE), floor_of(texture->max_level * ONE));
    level = clamp(level, 0, (texture->level_count - 1) * ONE);
    return texture->linear_level_filter ? level : (level + ONE / 2) / ONE * ONE;
}

void sampler_filter(const struct texture *texture, const struct sample_point *point,
                    uint32_t words[TEXTURE_CHANNELS]) {
    int32_t level = texture->level_count > 1 ? level_of(texture, point->level) : 0;
    const struct texture_level *finer = &texture->levels[level / ONE];
    if (!(texture->linear_filter || level % ONE) || !texture_can_blend(texture)) {
        struct span spans[3];
        find_spans(texture, finer, point, false, spans);
        const uint8_t *texel =
            texel_at(texture, finer, spans[0].indices[0], spans[1].indices[0], spans[2].indices[0]);
        taps_add(point->taps, point->lane, texel);
        read_texel(texture, texel, words);
        return;
    }
    struct blend blend = {.texture = texture, .point = point};
    for (unsigned i = 0; i < (level % ONE ? 2 : 1); i++)
        add_level(&blend, finer + i, point, i ? level % ONE : ONE - level % ONE);
    memset(words, 0, TEXTURE_CHANNELS * sizeof *words);
    for (unsigned i = 0; i < texture->channels; i++)
        words[i] = bits_of_float(finish_blend(texture, blend.sums[i]));
}

void sampler_gather(const struct texture *texture, const struct sample_point *point,
                    unsigned channel, uint32_t words[TEXTURE_CHANNELS]) {
    struct span spans[3];
    find_spans(texture, texture->levels, point, true, spans);
    for (unsigned i = 0; i < 4; i++) {
        const uint8_t *texel =
            texel_at(texture, texture->levels, spans[0].indices[i == 1 || i == 2],
                     spans[1].indices[i < 2], point->slice);
        words[i] = read_channel(texture, texel, channel);
        // Row i holds the texel of result i.
        if (!point->taps || !texel) continue;
        point->taps->masks[i] |= 1U << point->lane;
        point->taps->texels[i][point->lane] = texel;
    }
}

const uint8_t *sampler_fetch(const struct texture *texture, uint32_t level,
                             const int32_t position[3], uint32_t words[TEXTURE_CHANNELS]) {
    const struct texture_level *texels =
        level < texture->level_count ? &texture->levels[level] : NULL;
    memset(words, 0, TEXTURE_CHANNELS * sizeof *words);
    if (!texels || (uint32_t)position[0] >= texels->width ||
        (uint32_t)position[1] >= texels->height || (uint32_t)position[2] >= texels->slices)
        return NULL;
    const uint8_t *texel = texel_at(texture, texels, position[0], position[1], position[2]);
    read_texel(texture, texel, words);
    return texel;
}
