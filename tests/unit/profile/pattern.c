// Single requests cost what an H200 counted for them (Inputs/requests.cu).
#include "profile/pattern.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned next_number(char **rest) {
    return (unsigned)strtoul(strsep(rest, "\t"), NULL, 10);
}

static void check_row(char *rest) {
    uint32_t size = next_number(&rest), mask = 0;
    uint64_t addresses[WARP_SIZE] = {0};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        const char *element = strsep(&rest, " \t");
        if (*element == '-') continue;
        mask |= 1U << lane;
        addresses[lane] = size * strtoull(element, NULL, 10);
    }
    assert_int_equal(pattern_global(addresses, mask, size).units, next_number(&rest));
    assert_int_equal(pattern_global(addresses, mask, size).units, next_number(&rest));
    assert_int_equal(pattern_shared(addresses, mask, size, true).units, next_number(&rest));
    assert_int_equal(pattern_shared(addresses, mask, size, false).units, next_number(&rest));
}

static void agrees_with_hardware(void **state) {
    (void)state;
    FILE *table = fopen("unit/profile/Inputs/requests-h200.tsv", "r");
    assert_non_null(table);
    char row[512];
    unsigned rows = 0;
    for (; fgets(row, sizeof row, table); rows++)
        if (rows) check_row(row);
    fclose(table);
    assert_int_equal(rows, 1 + 123);
}

static void the_ideal_counts_distinct_bytes(void **state) {
    (void)state;
    uint64_t addresses[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = lane / 2 * 64;
    struct request_cost cost = pattern_global(addresses, ALL_LANES, 4);
    assert_int_equal(cost.units, 16);
    assert_int_equal(cost.ideal, 2);
    assert_int_equal(cost.lines, 8);
    assert_int_equal(cost.collisions, 16);
    assert_int_equal(pattern_shared(addresses, ALL_LANES, 4, true).ideal, 1);
    assert_int_equal(pattern_shared(addresses, ALL_LANES, 16, false).ideal, 4);
    assert_int_equal(pattern_constant(addresses, 0xff).units, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_hardware),
        cmocka_unit_test(the_ideal_counts_distinct_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
