#include "unit.h"

#include "cli/build/directives.h"
#include "cli/options.h"

#include <string.h>

static struct invocation invocation;

#define PARSES(...) parses((const char *[]){__VA_ARGS__, NULL})

static bool parses(const char *const *words) {
    struct error error;
    arena_release(&invocation.arena);
    invocation = (struct invocation){.command = &run_command};
    return options_parse(&invocation, words, &error);
}

static void assert_words(const struct words *words, const char *expected) {
    struct text joined = {0};
    FOR_EACH_ITEM (word, words) text_format(&joined, "%s|", *word);
    assert_string_equal(text_string(&joined), expected);
    text_release(&joined);
}

static void options_may_follow_sources(void **state) {
    (void)state;
    assert_true(
        PARSES("a.cu", "-DN=1", "-b.cpp", "-D", "M", "--threads=3", "--", "--threads", "--"));
    assert_words(&invocation.options.sources, "a.cu|-b.cpp|");
    assert_words(&invocation.options.defines, "N=1|M|");
    assert_words(&invocation.options.arguments, "--threads|--|");
    assert_int_equal(invocation.options.threads, 3);
}

static void every_word_after_a_command_is_its_own(void **state) {
    (void)state;
    assert_true(PARSES("--quiet", "--", "ctest", "--", "--", "--timeout", "x.cu"));
    assert_words(&invocation.options.arguments, "ctest|--|--timeout|x.cu|");
    assert_words(&invocation.options.sources, "");
}

static void amounts_are_read_exactly_or_refused(void **state) {
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"4096", 4096}, {"48K", 49152}, {"1.5GiB", 3u << 29}, {"2 mb", 2 << 20}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(PARSES("--memory", sizes[i].text, "true"));
        assert_int_equal(invocation.options.memory, sizes[i].bytes);
    }
    static const char *const wrong[][2] = {
        {"--memory", "1,5G"},  {"--memory", "1.5"},  {"--memory", "99999999T"},
        {"--memory", "-1"},    {"--memory", "0x10"}, {"--threads", "0"},
        {"--threads", "-1"},   {"--threads", "2x"},  {"--threads", "99999999999999999999"},
        {"--timeout", "nan"},  {"--timeout", "0"},   {"--timeout", "1,5"},
        {"-D", "9lives"},      {"-D", "A=1\n2"},     {"--json", ""},
        {"--quiet=no", "-DA"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(PARSES(wrong[i][0], wrong[i][1], "a.cu"));
}

static void directives_in_comments_and_strings_do_not_count(void **state) {
    (void)state;
    static const char text[] = "/*\n#define NO 1\n*/ # /**/ define A 1 /* \n#define NO */\r\n"
                               "auto s = R\"x(\n#define NO )\"\n)x\"; int n = 1'000; /*\n#if NO*/\n"
                               "// \\\n#define NO\n"
                               "char c = '\"'; char *p = \"/*\";\n"
                               "#include <a//b.h>\r#define B \\\r\n#define NO\n#undef C";
    struct text operands = {0};
    struct text_span rest = {text, text + strlen(text)};
    for (struct directive directive; directive_next(&rest, &directive);)
        text_format(&operands, "%.*s ", (int)span_length(directive.operand),
                    directive.operand.start);
    assert_string_equal(text_string(&operands), "A <a//b.h> B C ");
    text_release(&operands);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_may_follow_sources),
        cmocka_unit_test(every_word_after_a_command_is_its_own),
        cmocka_unit_test(amounts_are_read_exactly_or_refused),
        cmocka_unit_test(directives_in_comments_and_strings_do_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
