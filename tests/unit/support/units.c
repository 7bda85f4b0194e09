#include "support/units.h"
#include "unit.h"

static void reads_well_at_the_edges(void **state) {
    (void)state;
    assert_string_equal(units_count(999).text, "999");
    assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(units_brief(12.5).text, "12.5");
    assert_string_equal(units_brief(999.7).text, "1 k");
    assert_string_equal(units_bytes(1023).text, "1023 B");
    assert_string_equal(units_bytes(1536).text, "1.5 KiB");
    assert_string_equal(units_duration(3.2e-6).text, "3.2 µs");
    assert_string_equal(units_duration(4000).text, "4000 s");
    assert_string_equal(units_of(1, "block").text, "1 block");
    assert_string_equal(units_of(2048, "launch").text, "2,048 launches");
    assert_string_equal(units_shape((uint32_t[]){256, 1, 1}).text, "256");
    assert_string_equal(units_shape((uint32_t[]){8, 1, 4}).text, "8×1×4");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_well_at_the_edges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
