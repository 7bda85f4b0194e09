#include "cli/commands/ctest.h"

#include "support/process.h"

#include <jansson.h>
#include <string.h>

// A launcher may stand before the program, so the process's words need only end the test's.
static bool runs(const json_t *test, const struct words *words) {
    const json_t *command = json_object_get(test, "command");
    size_t count = json_array_size(command);
    for (size_t i = 0; i < words->count && words->count <= count; i++) {
        const char *word = json_string_value(json_array_get(command, count - words->count + i));
        if (!word || strcmp(word, words->items[i]) != 0) return false;
    }
    return words->count <= count;
}

static json_t *list_tests(const struct words *command, struct arena *arena) {
    struct words words = {0};
    FOR_EACH_ITEM (word, command) words_add(arena, &words, *word);
    words_add(arena, &words, "--show-only=json-v1");
    struct text output = {0}, errors = {0};
    struct error error;
    int status;
    process_run(&(struct process){.arguments = words.items, .output = &output, .errors = &errors},
                &status, &error);
    // Verbose options print before the list.
    const char *start = strchr(text_string(&output), '{');
    json_t *list = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    text_release(&output);
    text_release(&errors);
    return list;
}

// These modes would do their work again.
static bool can_list(const char *word) {
    static const char *const refused[] = {"-S", "-D", "-T", "-M", "--build-and-test", "--script"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (strncmp(word, refused[i], strlen(refused[i])) == 0) return false;
    return true;
}

void ctest_name_tests(const struct words *command, struct check_report *report) {
    const char *slash = command->count ? strrchr(command->items[0], '/') : NULL;
    if (!command->count || !report->findings.count ||
        strcmp(slash ? slash + 1 : command->items[0], "ctest") != 0)
        return;
    struct words plain = {0};
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i];
        if (!can_list(word)) return;
        if (strcmp(word, "--output-junit") == 0 || strcmp(word, "--output-log") == 0 ||
            strcmp(word, "-O") == 0)
            i++;
        else if (strncmp(word, "--output-", strlen("--output-")) != 0)
            words_add(&report->arena, &plain, word);
    }
    json_t *list = list_tests(&plain, &report->arena), *test;
    size_t index;
    json_array_foreach(json_object_get(list, "tests"), index, test) {
        const char *name = json_string_value(json_object_get(test, "name"));
        FOR_EACH_ITEM (finding, &report->findings) {
            bool is_its = false;
            FOR_EACH_ITEM (words, &(*finding)->commands) is_its |= runs(test, words);
            if (is_its && name)
                words_add(&report->arena, &(*finding)->tests,
                          arena_format(&report->arena, "%s", name));
        }
    }
    json_decref(list);
}
