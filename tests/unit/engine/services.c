// The table of texture objects, the sampler's edges, and conversions of halves.
#include "engine/instructions/services.h"
#include "engine/instructions/half.h"
#include "engine/instructions/sampler.h"
#include "unit.h"

#include <math.h>

static void handles_are_distinct_and_reused(void **state) {
    (void)state;
    struct device_services *services = services_create(NULL);
    for (uint32_t i = 1; i <= 3000; i++)
        assert_int_equal(services_add_texture(services, &(struct texture){.level_count = i}), i);
    assert_int_equal(services_find_texture(services, 2500)->level_count, 2500);
    assert_true(services_remove_texture(services, 7));
    assert_false(services_remove_texture(services, 7));
    assert_null(services_find_texture(services, 7));
    assert_null(services_find_texture(services, 0));
    assert_null(services_find_texture(services, UINT64_MAX));
    assert_int_equal(services_add_texture(services, &(struct texture){0}), 7);
    assert_int_equal(services_add_texture(services, &(struct texture){0}), 3001);
    services_destroy(services);
}

// Under the sanitizers, this also shows that no coordinate reaches outside the texels.
static void any_coordinate_samples_a_flat_texture(void **state) {
    (void)state;
    static const float coordinates[] = {0, 1, -0.3F, 2.5F, 70.1F, 3e9F, -3e38F, INFINITY, NAN};
    float texels[2][2][3];
    for (size_t i = 0; i < 12; i++) texels[i / 6][i / 3 % 2][i % 3] = 5;
    for (unsigned variant = 0; variant < 16; variant++) {
        enum texture_address_mode mode = variant % 4;
        struct texture texture = {
            .levels = {{(uint8_t *)texels, 3, 2, 2, sizeof texels[0][0], sizeof texels[0]}},
            .level_count = 1,
            .channels = 1,
            .channel_bits = 32,
            .kind = TEXTURE_FLOAT,
            .address_modes = {mode, mode, mode},
            .linear_filter = variant & 4,
            .normalized_coordinates = variant & 8,
            .border = {5},
        };
        size_t count = COUNT_OF(coordinates);
        for (size_t i = 0; i < count * count * count; i++) {
            struct sample_point point = {.axes = 3,
                                         .coordinates = {coordinates[i % count],
                                                         coordinates[i / count % count],
                                                         coordinates[i / count / count]}};
            uint32_t words[TEXTURE_CHANNELS];
            sampler_filter(&texture, &point, words);
            assert_int_equal(words[0], bits_of_float(5));
        }
    }
}

static uint32_t random_word(void) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 32;
}

static struct texture random_texture(uint8_t *texels, const struct plain_fetch *fetch) {
    struct texture texture = {.level_count = 1,
                              .channels = 1 << random_word() % 3,
                              .channel_bits = 8 << random_word() % 3,
                              .is_layered = fetch->layers,
                              .normalized_coordinates = random_word() % 2};
    texture.kind = random_word() % (texture.channel_bits == 8 ? 2 : 3);
    texture.normalized_reads = random_word() % 2;
    texture.linear_filter =
        random_word() % 3 && (texture.kind == TEXTURE_FLOAT || texture_is_scaled(&texture));
    for (unsigned axis = 0; axis < 3; axis++) texture.address_modes[axis] = random_word() % 4;
    uint32_t width = 1 + random_word() % 8, height = 1 + random_word() % 8;
    size_t row_bytes = width * texture_texel_bytes(&texture);
    texture.levels[0] = (struct texture_level){
        texels, width, height, 1 + random_word() % 4, row_bytes, row_bytes * height};
    for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
        texture.border[i] = (float)random_word() * 0x1p-31F - 0.5F;
    sampler_prepare(&texture);
    return texture;
}

static uint32_t random_coordinate(const struct texture *texture, bool whole, bool centred) {
    static const float odd[] = {NAN,     -NAN,    INFINITY, -INFINITY, 1e30F, -0.0F, 1e-42F,
                                -1e-42F, -1e-30F, 1,        -1,        2,     70.3F, -513.7F};
    if (whole) return random_word() % 10 - 1;
    if (centred) return bits_of_float((float)(random_word() % 8) + 0.5F);
    if (random_word() % 8 == 0) return bits_of_float(odd[random_word() % COUNT_OF(odd)]);
    float fraction = (float)random_word() * 0x1p-32F;
    if (random_word() % 2) fraction = 6 * fraction - 3;
    return bits_of_float(texture->normalized_coordinates ? fraction : 6 * fraction);
}

static uint64_t sum_of_taps(const struct taps *taps, unsigned lane) {
    uint64_t sum = 0;
    for (unsigned row = 0; row < MOST_TAPS; row++)
        if (taps->masks[row] >> lane & 1) sum += (uintptr_t)taps->texels[row][lane];
    return sum;
}

static void expect_as_one_lane(const struct texture *texture, const struct plain_fetch *fetch,
                               const union abi_lanes *results, unsigned lane) {
    struct taps taps = {0};
    struct sample_point point = {fetch->axes, .taps = &taps, .lane = lane};
    if (fetch->layers) point.slice = min_u64(fetch->layers[lane], texture->levels->slices - 1);
    int32_t position[3] = {0, 0, (int32_t)point.slice};
    for (unsigned axis = 0; axis < fetch->axes; axis++) {
        position[axis] = (int32_t)fetch->coordinates[axis].narrow[lane];
        point.coordinates[axis] = float_of_bits(position[axis]);
    }
    uint32_t words[TEXTURE_CHANNELS];
    if (fetch->whole)
        taps_add(&taps, lane, sampler_fetch(texture, 0, position, words));
    else
        sampler_filter(texture, &point, words);
    for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
        assert_int_equal(results[i].narrow[lane], words[i]);
    assert_int_equal(sum_of_taps(fetch->taps, lane), sum_of_taps(&taps, lane));
}

static void a_warp_is_served_as_each_lane_would_be(void **state) {
    (void)state;
    enum { WARPS = 20000 };
    static _Alignas(16) uint8_t texels[8 * 8 * 4 * 16];
    for (size_t i = 0; i < sizeof texels; i++) texels[i] = (uint8_t)random_word();
    for (unsigned warp = 0; warp < WARPS; warp++) {
        union abi_lanes coordinates[3], layers, results[TEXTURE_CHANNELS];
        struct taps taps = {0};
        struct plain_fetch fetch = {1 + warp % 3,  coordinates, NULL,
                                    warp % 5 == 0, &taps,       ALL_LANES};
        if (fetch.axes < 3 && warp % 4 == 0) fetch.layers = layers.narrow;
        struct texture texture = random_texture(texels, &fetch);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            layers.narrow[lane] = random_word() % 6 - 1;
            for (unsigned axis = 0; axis < 3; axis++)
                coordinates[axis].narrow[lane] =
                    random_coordinate(&texture, fetch.whole, warp % 7 == 0);
        }
        assert_true(sampler_can_serve_warp(&texture, fetch.whole));
        for (enum vector_level level = 0; level <= vector_level(); level++) {
            AT_LEVEL(level, sampler_serve_warp)(&texture, &fetch, results);
            FOR_EACH_LANE (lane, ALL_LANES) expect_as_one_lane(&texture, &fetch, results, lane);
        }
    }
}

static void halves_round_to_nearest_even(void **state) {
    (void)state;
    for (uint16_t half = 0; half < 0x7bff; half++) {
        float value = float_of_half(half), tie = (value + float_of_half(half + 1)) / 2;
        assert_int_equal(half_of_float(-value), half | 0x8000);
        assert_int_equal(half_of_float(tie), half + half % 2);
        assert_int_equal(half_of_float(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_true(float_of_half(1) == 0x1p-24F && float_of_half(0x3c00) == 1);
    assert_int_equal(half_of_float(65520), 0x7c00);
    assert_int_equal(half_of_float(float_of_half(0xfe01)), 0x7fff);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_are_distinct_and_reused),
        cmocka_unit_test(any_coordinate_samples_a_flat_texture),
        cmocka_unit_test(a_warp_is_served_as_each_lane_would_be),
        cmocka_unit_test(halves_round_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
