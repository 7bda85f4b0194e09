// Holds the shadow of written bits to a plain array, over seeded random fills, stores and copies.
#include "check/shadow/written.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

enum { SIZE = 20 * WRITTEN_PAGE_BYTES + 100, STORE_BYTES = 16 };

struct pair {
    struct written written;
    uint8_t unwritten[SIZE];
};

static void change(struct pair *target, const struct pair *source, unsigned *seed) {
    uint64_t size = 1 + (uint64_t)rand_r(seed) % (3 * WRITTEN_PAGE_BYTES);
    uint64_t to = (uint64_t)rand_r(seed) % (SIZE - size - STORE_BYTES);
    uint64_t from = (uint64_t)rand_r(seed) % (SIZE - size);
    switch (rand_r(seed) % 4) {
    case 0:
        written_fill(&target->written, to, size);
        memset(target->unwritten + to, 0, size);
        break;
    case 1:
        for (int i = 0; i < STORE_BYTES; i++) target->unwritten[to + i] = (uint8_t)rand_r(seed);
        written_store(&target->written, to, STORE_BYTES, target->unwritten + to);
        break;
    default:
        written_copy(&target->written, to, &source->written, from, size);
        memcpy(target->unwritten + to, source->unwritten + from, size);
    }
}

static void compare(const struct pair *pair) {
    uint64_t blank = 0;
    for (uint64_t at = 0; at < SIZE; at += 4) {
        uint8_t unwritten[4] = {0};
        written_load(&pair->written, at, 4, unwritten);
        assert_memory_equal(unwritten, pair->unwritten + at, 4);
        for (int i = 0; i < 4; i++) blank += unwritten[i] == UINT8_MAX;
    }
    struct spans holes = {0};
    written_find_holes(&pair->written, (struct span){0, SIZE}, SIZE_MAX, &holes);
    assert_int_equal(spans_bytes(&holes), blank);
    spans_release(&holes);
}

static void agrees_with_an_array(void **state) {
    (void)state;
    static struct pair pairs[2];
    for (int i = 0; i < 2; i++) {
        written_create(&pairs[i].written, SIZE);
        memset(pairs[i].unwritten, UINT8_MAX, SIZE);
    }
    unsigned seed = 1;
    for (int step = 0; step < 200; step++) {
        change(&pairs[step % 2], &pairs[1 - step % 2], &seed);
        compare(&pairs[step % 2]);
    }
    for (int i = 0; i < 2; i++) written_release(&pairs[i].written);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
