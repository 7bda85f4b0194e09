// libFuzzer's target: each line of the input is a word for the option parser, and the whole of it
// is a source file and a record.
#include "cli/build/directives.h"
#include "cli/options.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_options(struct arena *arena, const char *text, unsigned takes) {
    struct words words = {0};
    char *rest = arena_string(arena, text, strlen(text));
    for (const char *word; (word = strsep(&rest, "\n"));) words_add(arena, &words, word);
    const struct command command = {.name = "fuzz", .takes = takes};
    struct invocation invocation = {.command = &command};
    struct error error = {0};
    bool accepted = options_parse(&invocation, words.items, &error);
    assert(accepted == !*error.message);
    assert(!accepted || invocation.options.timeout >= 0);
    arena_release(&invocation.arena);
}

static void scan_directives(const char *text, size_t size) {
    struct text_span rest = {text, text + size};
    const char *previous = text;
    for (struct directive directive; directive_next(&rest, &directive); previous = rest.start)
        assert(previous <= directive.whole.start && directive.whole.end <= text + size &&
               directive.operand.end <= directive.whole.end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct text text = {0};
    text_append(&text, data, size);
    parse_options(&arena, text.bytes, TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML);
    parse_options(&arena, text.bytes, TAKES_FILES | TAKES_BUILD);
    scan_directives(text.bytes, size);
    struct record record;
    record_parse(&arena, text.bytes, size, &record);
    text_release(&text);
    arena_release(&arena);
    return 0;
}
