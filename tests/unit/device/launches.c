// Validity, index maps, warps on an array, and the choice of a shape.
#include "device/heddle.h"
#include "support/base.h"
#include "unit.h"

#include <string.h>

#define SHAPE heddle_shape_make

static const struct heddle_kernel plain = {0};

static struct heddle_device h100(void) {
    struct heddle_device device;
    assert_true(heddle_device_find("h100", &device));
    return device;
}

static void expect_broken(struct heddle_kernel kernel, struct heddle_shape grid,
                          struct heddle_shape block, const char *expected) {
    struct heddle_device device = h100();
    struct heddle_validity validity;
    char names[256] = "", *end = names;
    assert_int_equal(heddle_validate(&device, &kernel, grid, block, &validity), !*expected);
    for (size_t i = 0; i < validity.count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), heddle_rule_name(validity.violations[i].rule));
    assert_string_equal(names, expected);
}

// The first cases are those that an H100 was asked.
static void each_broken_limit_is_named(void **unused) {
    (void)unused;
    struct heddle_shape one = SHAPE(1, 1, 1);
    expect_broken(plain, one, SHAPE(1024, 1, 1), "");
    expect_broken(plain, one, SHAPE(1025, 1, 1), "threads-per-block block-x");
    expect_broken(plain, one, SHAPE(32, 33, 1), "threads-per-block");
    expect_broken(plain, one, SHAPE(1, 1, 64), "");
    expect_broken(plain, one, SHAPE(1, 1, 65), "block-z");
    expect_broken(plain, SHAPE(0, 1, 1), SHAPE(1, 0, 1), "empty-block empty-grid");
    expect_broken(plain, SHAPE(INT32_MAX, 65535, 65535), one, "");
    expect_broken(plain, SHAPE(1U << 31, 65536, 65536), one, "grid-x grid-y grid-z");
    expect_broken((struct heddle_kernel){.max_threads = 128}, one, SHAPE(128, 1, 1), "");
    expect_broken((struct heddle_kernel){.max_threads = 128}, one, SHAPE(256, 1, 1),
                  "launch-bounds");
    expect_broken((struct heddle_kernel){.dynamic_shared = 49152}, one, one, "");
    expect_broken((struct heddle_kernel){.dynamic_shared = 49153}, one, one, "shared-opt-in");
    struct heddle_kernel opted = {
        .dynamic_shared = 232448, .has_dynamic_shared_limit = true, .dynamic_shared_limit = 232448};
    expect_broken(opted, one, one, "");
    opted.static_shared = 1;
    expect_broken(opted, one, one, "shared-per-block");

    expect_broken((struct heddle_kernel){.static_shared = 49153}, one, one, "static-shared");
    expect_broken((struct heddle_kernel){.registers = 64}, one, SHAPE(1024, 1, 1), "");
    expect_broken((struct heddle_kernel){.registers = 65}, one, SHAPE(1024, 1, 1),
                  "registers-per-block");
    expect_broken((struct heddle_kernel){.registers = 256}, one, one, "registers-per-thread");
    expect_broken((struct heddle_kernel){.barriers = 17}, one, one, "barriers");
    expect_broken((struct heddle_kernel){.required_block = {8, 4, 1}}, one, SHAPE(8, 2, 2),
                  "required-block");
    expect_broken((struct heddle_kernel){.static_shared = 8, .dynamic_shared = UINT64_MAX}, one,
                  SHAPE(UINT64_C(1) << 32, UINT64_C(1) << 32, 1),
                  "threads-per-block block-x block-y shared-per-block");
}

static void expect_nearest(struct heddle_kernel kernel, struct heddle_shape grid,
                           struct heddle_shape block, struct heddle_shape near_grid,
                           struct heddle_shape near_block) {
    struct heddle_device device = h100();
    assert_true(heddle_nearest_valid(&device, &kernel, &grid, &block));
    assert_memory_equal(&block, &near_block, sizeof block);
    assert_memory_equal(&grid, &near_grid, sizeof grid);
}

static void the_nearest_launch_keeps_its_threads(void **unused) {
    (void)unused;
    struct heddle_shape one = SHAPE(1, 1, 1);
    expect_nearest(plain, SHAPE(3, 5, 7), SHAPE(9, 2, 2), SHAPE(3, 5, 7), SHAPE(9, 2, 2));
    expect_nearest(plain, one, SHAPE(2048, 1, 1), SHAPE(2, 1, 1), SHAPE(1024, 1, 1));
    expect_nearest(plain, SHAPE(10, 10, 1), SHAPE(64, 64, 1), SHAPE(10, 40, 1), SHAPE(64, 16, 1));
    expect_nearest(plain, SHAPE(1, 100000, 1), SHAPE(1024, 1, 1), SHAPE(2, 50000, 1),
                   SHAPE(512, 2, 1));
    expect_nearest(plain, SHAPE(1, 1, 1 << 30), one, SHAPE(1, 1, 65535), one);
    expect_nearest(plain, SHAPE(UINT64_MAX, 1, 1), SHAPE(256, 1, 1), SHAPE(INT32_MAX, 1, 1),
                   SHAPE(256, 1, 1));
    expect_nearest((struct heddle_kernel){.registers = 128}, one, SHAPE(1024, 1, 1), SHAPE(2, 1, 1),
                   SHAPE(512, 1, 1));
    struct heddle_device device = h100();
    assert_false(
        heddle_nearest_valid(&device, &(struct heddle_kernel){.registers = 256}, &one, &one));
    assert_false(heddle_nearest_valid(&device, &(struct heddle_kernel){.static_shared = 1 << 20},
                                      &one, &one));
}

static void places_go_there_and_back(void **unused) {
    (void)unused;
    struct heddle_shape size = SHAPE(23, 11, 7), block = SHAPE(5, 4, 3);
    for (uint64_t i = 0; i < heddle_shape_count(size); i++) {
        struct heddle_shape element = heddle_unflatten(size, i);
        struct heddle_place place = heddle_place_of_element(block, element);
        struct heddle_place back = heddle_place_of_lane(block, place.block, place.warp, place.lane);
        assert_int_equal(heddle_flatten(size, back.element), i);
        assert_true(heddle_shape_equal(back.thread, place.thread));
    }
    struct heddle_place place = heddle_place_of_element(block, SHAPE(22, 10, 5));
    assert_true(heddle_shape_equal(place.block, SHAPE(4, 2, 1)));
    assert_int_equal(place.warp * 32 + place.lane, (2 * 4 + 2) * 5 + 2);
}

// Nsight Compute counted 4 sectors a request for 16x16 on an H100, and 8 for 4x32.
static void narrow_blocks_waste_sectors(void **unused) {
    (void)unused;
    struct heddle_shape image = SHAPE(640, 640, 1);
    struct heddle_warp_layout square = heddle_warp_layout_of(image, SHAPE(16, 16, 1), 4);
    struct heddle_warp_layout narrow = heddle_warp_layout_of(image, SHAPE(4, 32, 1), 4);
    assert_true(square.rows == 2 && square.sectors == 4 && square.lines == 2);
    assert_true(narrow.rows == 8 && narrow.sectors == 8 && narrow.ideal_sectors == 4);
    // Rows as wide as the array lie end to end.
    assert_true(heddle_warp_layout_of(SHAPE(4, 640, 1), SHAPE(4, 32, 1), 4).sectors == 4);
    assert_int_equal(heddle_warp_layout_of(image, SHAPE(10, 10, 1), 4).idle_lanes, 28);
}

static void spare_shared_memory_is_the_most_that_fits(void **unused) {
    (void)unused;
    struct heddle_device device = h100();
    uint64_t bytes = 0;
    assert_true(heddle_spare_shared(&device, &plain, 256, 8, &bytes));
    assert_int_equal(bytes, 233472 / 8 - 1024);
    assert_true(heddle_spare_shared(&device, &plain, 256, 1, &bytes));
    assert_int_equal(bytes, 49152);
    assert_false(heddle_spare_shared(&device, &plain, 256, 9, &bytes));
}

static struct heddle_plan best_for(struct heddle_kernel kernel, struct heddle_shape size) {
    struct heddle_device device = h100();
    struct heddle_plan plan;
    assert_int_equal(heddle_choose(&device, &kernel, size, &plan, 1), 1);
    return plan;
}

static void choices_follow_the_rules_of_thumb(void **unused) {
    (void)unused;
    struct heddle_shape row = SHAPE(1 << 26, 1, 1);
    assert_int_equal(best_for(plain, row).block.x, 256); // the fastest on an H100
    assert_true(heddle_shape_equal(best_for(plain, SHAPE(8192, 8192, 1)).block, SHAPE(32, 8, 1)));
    assert_int_equal(best_for((struct heddle_kernel){.barriers = 1}, row).block.x, 128);
    assert_int_equal(best_for((struct heddle_kernel){.max_threads = 7}, row).block.x, 7);
    assert_int_equal(best_for((struct heddle_kernel){.required_block = {10, 3, 1}}, row).block.y,
                     3);
    assert_int_equal(best_for(plain, SHAPE(3, 1000000, 1)).block.x, 3);
    assert_true(best_for(plain, SHAPE(16384, 1, 1)).grid.x >= 128); // nearly every SM has work
    assert_false(best_for(plain, SHAPE(INT32_MAX - 1024, 1, 1)).wide_indices);
    assert_true(best_for(plain, SHAPE(INT32_MAX, 1, 1)).wide_indices); // the last block overshoots
    assert_true(best_for(plain, SHAPE(65536, 65536, 1)).wide_indices);
    assert_true(best_for(plain, SHAPE(64, 1000000, 1)).covers);
    assert_false(best_for(plain, SHAPE(64, 100000000, 1)).covers);
}

static void every_choice_is_valid(void **unused) {
    (void)unused;
    static const uint64_t sides[] = {1, 3, 33, 1000, 70000000, UINT64_C(1) << 42};
    struct heddle_device device;
    for (size_t i = 0; heddle_device_at(i, &device); i++) {
        for (size_t j = i % 5; j < 216; j += 25) {
            struct heddle_shape size = SHAPE(sides[j % 6], sides[j / 6 % 6], sides[j / 36]);
            struct heddle_kernel kernel = {.registers = 1 + j % device.limits.registers_per_thread};
            struct heddle_plan plans[3];
            assert_true(heddle_choose(&device, &kernel, size, plans, 3) > 0);
            assert_true(heddle_validate(&device, &kernel, plans[0].grid, plans[0].block, NULL));
            assert_true(plans[0].occupancy.blocks_per_sm > 0 && plans[0].cost >= 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_broken_limit_is_named),
        cmocka_unit_test(the_nearest_launch_keeps_its_threads),
        cmocka_unit_test(places_go_there_and_back),
        cmocka_unit_test(narrow_blocks_waste_sectors),
        cmocka_unit_test(spare_shared_memory_is_the_most_that_fits),
        cmocka_unit_test(choices_follow_the_rules_of_thumb),
        cmocka_unit_test(every_choice_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
