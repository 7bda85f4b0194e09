#include "unit.h"

#include "report/document.h"
#include "report/terminal.h"

#include <math.h>
#include <stdlib.h>

static void a_terminal_gets_no_control_characters(void **state) {
    (void)state;
    char *printed;
    size_t length;
    struct terminal terminal = {.stream = open_memstream(&printed, &length)};
    // An escape, a carriage return, C1's CSI, a right-to-left override and a stray byte.
    terminal_print(&terminal, "%s", "\033[2J\r\xc2\x9b\xe2\x80\xae\xff한\t\n");
    fclose(terminal.stream);
    assert_string_equal(printed, "\\x1b[2J\\x0d\\xc2\\x9b\\xe2\\x80\\xae\\xff한\t\n");
    free(printed);
}

static void any_bytes_make_valid_json(void **state) {
    (void)state;
    // An overlong form, a surrogate and a character that is cut short.
    json_t *string = document_string("é\xc0\xaf\xed\xa0\x80\xe2\x82");
    assert_string_equal(json_string_value(string), "é�������");
    assert_true(json_is_null(document_real(NAN)));
    json_decref(string);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_no_control_characters),
        cmocka_unit_test(any_bytes_make_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
