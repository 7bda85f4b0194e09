// Transfers move exactly their bytes, however they are cut up between threads.
#include "engine/transfer.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES = 36 << 20 };

static void agrees_with_plain_loops(struct transfer transfer, bool copies) {
    uint8_t *source = allocate_zeroed(BYTES, 1), *target = allocate_zeroed(BYTES, 1);
    uint8_t *expected = allocate_zeroed(BYTES, 1);
    for (size_t i = 0; i < BYTES; i += 7) source[i] = (uint8_t)(i % 251 + 1);
    transfer.target.bytes = target + 3;
    transfer.source.bytes = copies ? source + 5 : NULL;
    for (size_t slice = 0; slice < transfer.slices; slice++) {
        for (size_t row = 0; row < transfer.rows; row++) {
            size_t to = 3 + slice * transfer.target.slice_pitch + row * transfer.target.row_pitch;
            size_t from = 5 + slice * transfer.source.slice_pitch + row * transfer.source.row_pitch;
            if (copies) memcpy(expected + to, source + from, transfer.row_bytes);
            for (size_t i = 0; !copies && i < transfer.row_bytes; i++)
                expected[to + i] = (uint8_t)(transfer.pattern >> i % 4 * 8);
        }
    }
    transfer_run(&transfer, 3);
    assert_int_equal(memcmp(target, expected, BYTES), 0);
    free(source);
    free(target);
    free(expected);
}

static void a_long_row_is_copied(void **state) {
    (void)state;
    agrees_with_plain_loops((struct transfer){.row_bytes = BYTES - 1001, .rows = 1, .slices = 1},
                            true);
}

static void a_box_is_copied_and_filled(void **state) {
    (void)state;
    struct transfer box = {{NULL, 1100, 1200000}, {NULL, 1003, 1100000}, 1001, 999, 7, 0x01020304};
    agrees_with_plain_loops(box, true);
    agrees_with_plain_loops(box, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_row_is_copied),
        cmocka_unit_test(a_box_is_copied_and_filled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
