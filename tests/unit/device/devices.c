// The device table, and finding a device by name.
#include "device/heddle.h"
#include "support/base.h"
#include "unit.h"

#include <string.h>

static struct heddle_device find(const char *name) {
    struct heddle_device device;
    if (!heddle_device_find(name, &device)) fail_msg("%s is unknown", name);
    return device;
}

static void names_are_forgiving(void **unused) {
    (void)unused;
    static const char *const spellings[][2] = {
        {"H100", "h100"},
        {"NVIDIA H100 80GB HBM3", "h100"},
        {"RTX-4090", "rtx4090"},
        {"NVIDIA GeForce RTX 4090", "rtx4090"},
        {"geforce gtx 760", "gtx760"},
        {"Tesla T4", "t4"},
        {"Jetson Orin", "orin"},
        {"jetson-agx-orin", "orin"},
        {"8.6", "sm_86"},
        {"SM86", "sm_86"},
        {"compute_86", "sm_86"},
        {"sm_90a", "sm_90"},
        {"12.1", "sm_121"},
        {"sm_100", "sm_100"},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_string_equal(find(spellings[i][0]).name, spellings[i][1]);

    char long_name[500] = {0};
    memset(long_name, 'h', sizeof long_name - 1);
    const char *const unknown[] = {"",     "nvidia", "86",       "8.5",    "sm_", "sm_99999999999",
                                   "8.60", "h100x",  "\xff\xfe", long_name};
    struct heddle_device device;
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        const char *names[3];
        assert_false(heddle_device_find(unknown[i], &device));
        assert_int_equal(heddle_device_suggest(unknown[i], names, 3), 3);
    }
}

static void suggestions_are_near(void **unused) {
    (void)unused;
    static const char *const slips[][2] = {
        {"rtx409", "rtx4090"},  {"4090", "rtx4090"},  {"h1000", "h100"},
        {"gtx4090", "rtx4090"}, {"a100 sxm", "a100"}, {"l40", "l40s"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        const char *name;
        assert_int_equal(heddle_device_suggest(slips[i][0], &name, 1), 1);
        assert_string_equal(name, slips[i][1]);
    }
    assert_int_equal(heddle_device_suggest("h100", NULL, 0), 0);
}

static void every_row_is_whole(void **unused) {
    (void)unused;
    struct heddle_device device;
    size_t count = 0;
    for (; heddle_device_at(count, &device); count++) {
        assert_string_equal(find(device.name).name, device.name);
        assert_string_equal(find(device.title).name, device.name);
        assert_true(device.sm_count && device.bandwidth && *device.source && *device.limits.source);
        assert_true(device.limits.shared_per_block_opt_in + device.limits.shared_reserved <=
                    device.limits.shared_per_sm);
        assert_int_equal(device.limits.grid.x, INT32_MAX);
        assert_int_equal(device.limits.registers_per_thread,
                         heddle_device_architecture(&device) == 30 ? 63 : 255);
    }
    assert_true(count > 50);
}

// As cudaDeviceGetAttribute reported them on the cards.
static void hopper_matches_the_hardware(void **unused) {
    (void)unused;
    struct heddle_device h100 = find("h100"), h200 = find("h200");
    assert_int_equal(h100.sm_count, 132);
    assert_int_equal(h100.clock_khz, 1980000);
    assert_int_equal(h100.l2_bytes, 52428800);
    assert_int_equal(h100.limits.shared_per_sm, 233472);
    assert_int_equal(h100.limits.shared_per_block_opt_in, 232448);
    assert_int_equal(h200.memory_clock_khz, 3201000);
    assert_int_equal(h200.memory_bus_bits, 6016);
    assert_int_equal(h200.l2_bytes, 62914560);
}

static void consumer_blackwell_is_smaller_than_its_guide_says(void **unused) {
    (void)unused;
    assert_int_equal(find("rtx5090").limits.blocks_per_sm, 24);
    assert_int_equal(find("12.1").limits.shared_per_sm, 100 * 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_forgiving),
        cmocka_unit_test(suggestions_are_near),
        cmocka_unit_test(every_row_is_whole),
        cmocka_unit_test(hopper_matches_the_hardware),
        cmocka_unit_test(consumer_blackwell_is_smaller_than_its_guide_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
