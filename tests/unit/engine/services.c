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
        cmocka_unit_test(halves_round_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
