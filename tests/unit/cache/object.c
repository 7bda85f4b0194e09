// The loader runs what LLVM made, and refuses anything else.
#include "cache/object.h"
#include "support/file.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static struct text read_object(void) {
    struct text bytes = {0};
    struct error error;
    assert_true(file_read(STAND_IN_OBJECT, 1 << 20, &bytes, &error));
    return bytes;
}

static bool loads(const void *bytes, size_t length, const char *symbol, struct error *error) {
    struct object_symbol wanted = {.name = symbol};
    struct loaded_object object;
    if (!object_load(bytes, length, &wanted, 1, &object, error)) return false;
    object_unload(&object);
    return true;
}

static void runs_tables_calls_and_pointers(void **state) {
    (void)state;
    struct text bytes = read_object();
    struct object_symbol symbols[] = {{.name = "heddle_code"}, {.name = "heddle_kernel"}};
    struct loaded_object object;
    struct error error;
    assert_true(object_load(bytes.bytes, bytes.length, symbols, 2, &object, &error));
    text_release(&bytes);

    int (*code)(uint64_t) = (int (*)(uint64_t))symbols[0].address;
    const int expected[] = {33, 7, 9, 300, 400, -1};
    for (size_t i = 0; i < COUNT_OF(expected); i++) assert_int_equal(code(i), expected[i]);
    assert_int_equal(((const int *)symbols[1].address)[3], 44);
    object_unload(&object);
}

static void names_what_is_missing(void **state) {
    (void)state;
    struct text bytes = read_object();
    struct error error;
    assert_false(loads(bytes.bytes, bytes.length, "absent", &error));
    assert_non_null(strstr(error.message, "does not define absent"));

    *(char *)memmem(bytes.bytes, bytes.length, "floorf", 6) = 'g';
    assert_false(loads(bytes.bytes, bytes.length, "heddle_code", &error));
    assert_non_null(strstr(error.message, "calls gloorf"));
    text_release(&bytes);
}

// Under AddressSanitizer, this also shows that nothing is read beyond the end.
static void refuses_every_truncation(void **state) {
    (void)state;
    struct text bytes = read_object();
    struct error error;
    for (size_t length = 0; length < bytes.length; length++) {
        void *part = memcpy(allocate_zeroed(length, 1), bytes.bytes, length);
        assert_false(loads(part, length, "heddle_code", &error));
        free(part);
    }
    text_release(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_tables_calls_and_pointers),
        cmocka_unit_test(names_what_is_missing),
        cmocka_unit_test(refuses_every_truncation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
