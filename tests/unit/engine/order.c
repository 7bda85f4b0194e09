// Shared vector clocks answer as plain arrays would.
#include "engine/order.h"
#include "unit.h"

#include <stdlib.h>

enum { STREAMS = 700, CLOCKS = 12, STEPS = 3000 };

static void joins_take_the_greater_of_each_position(void **state) {
    (void)state;
    static uint64_t plain[CLOCKS][STREAMS];
    struct work_order clocks[CLOCKS] = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step <= STEPS; step++) {
        int a = rand_r(&seed) % CLOCKS, b = rand_r(&seed) % CLOCKS;
        clocks[a].stream = (uint32_t)((uint64_t)rand_r(&seed) % min_u64(step, STREAMS));
        clocks[a].position = plain[a][clocks[a].stream] = step;
        order_include_self(&clocks[a]);
        if (step % 5 == 0) order_join(&clocks[a], &clocks[b]);
        for (uint32_t stream = 0; stream < STREAMS; stream++) {
            if (step % 5 == 0) plain[a][stream] = max_u64(plain[a][stream], plain[b][stream]);
            assert_true(work_follows(&clocks[b], stream, plain[b][stream]));
            assert_false(work_follows(&clocks[b], stream, plain[b][stream] + 1));
        }
    }
    for (int i = 0; i < CLOCKS; i++) order_release(&clocks[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(joins_take_the_greater_of_each_position)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
