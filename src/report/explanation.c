#include "report/explanation.h"

#include "report/document.h"
#include "support/demangle.h"
#include "support/units.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN_CAUSES = 8 };

static const struct {
    const char *kind, *counted, *words;
} meanings[] = {
    {"hand-over", "block",
     "left the fast form: threads wait here for others of their block that are elsewhere"},
    {"engine-access", "request", "went through the engine, which has no vector code for them"},
    {"engine-instruction", "warp instruction", "ran as calls of a C function"},
    {"scattered-access", NULL,
     "the addresses are not known to lie side by side, so each lane is reached by itself"},
    {"ragged-loop", NULL,
     "threads leave this loop at different times, so they may run it one by one"},
    {"overlapping-arguments", NULL,
     "two pointer arguments may lie in one allocation, so loads and stores keep their order"},
};

static uint64_t count_of(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void increase(json_t *object, const char *key, uint64_t amount) {
    json_object_set_new(object, key, document_count(count_of(object, key) + amount));
}

// Takes `fresh`, and returns the equal object that `table` already has, or else `fresh` itself.
static json_t *intern(json_t *table, json_t *fresh) {
    char *key = json_dumps(fresh, JSON_COMPACT);
    json_t *known = json_object_get(table, key);
    if (known)
        json_decref(fresh);
    else
        json_object_set_new(table, key, known = fresh);
    free(key);
    return known;
}

static void add_cause(json_t *causes, const struct record *group) {
    const char *file = record_get(group, "file"), *instruction = record_get(group, "instruction");
    json_t *cause = document_object((struct document_field[]){
        {"kind", document_string(record_get(group, "cause"))},
        {"file", *file ? document_string(file) : NULL},
        {"line", *file ? document_count(record_number(group, "line")) : NULL},
        {"ptx_line", *file ? NULL : document_count(record_number(group, "ptx_line"))},
        {"instruction", *instruction ? document_string(instruction) : NULL},
        {0}});
    increase(intern(causes, cause), "count", record_number(group, "count"));
}

void explanation_add(json_t *kernels, const struct record *record) {
    static const char *const sums[] = {"fast_blocks", "general_blocks", "fell_back",
                                       "engine_accesses", "engine_instructions"};
    struct arena arena = {0};
    uint32_t block[3];
    record_shape(record, "block", block);
    json_t *kernel = intern(
        kernels,
        document_object((struct document_field[]){
            {"kernel", document_string(demangle_kernel(&arena, record_get(record, "kernel")))},
            {"block", document_shape(block)},
            {0}}));
    arena_release(&arena);
    if (!count_of(kernel, "launches")) json_object_set_new(kernel, "causes", json_object());
    if (!text_of(kernel, "why_general"))
        json_object_set_new(kernel, "why_general",
                            document_string(record_get(record, "why_general")));
    increase(kernel, "launches", 1);
    increase(kernel, "nanoseconds", record_number(record, "run_ns"));
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        increase(kernel, sums[i], record_number(record, sums[i]));

    struct record group = {0};
    FOR_EACH_ITEM (field, &record->fields) {
        if (strcmp(field->key, "file") == 0) group.fields.items = field;
        if (strcmp(field->key, "cause") != 0) continue;
        group.fields.count = (size_t)(field + 1 - group.fields.items);
        add_cause(json_object_get(kernel, "causes"), &group);
    }
}

// The table's values by falling `key`, and otherwise in the order in which they came.
static json_t *ranked(json_t *table, const char *key) {
    json_t *list = json_array(), *value;
    const char *name;
    json_object_foreach(table, name, value) {
        size_t place = json_array_size(list);
        while (place && count_of(json_array_get(list, place - 1), key) < count_of(value, key))
            place--;
        json_array_insert(list, place, value);
    }
    return list;
}

json_t *explanation_list(json_t *kernels) {
    json_t *list = ranked(kernels, "nanoseconds");
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *kernel = json_array_get(list, i);
        json_object_set_new(kernel, "causes", ranked(json_object_get(kernel, "causes"), "count"));
    }
    return list;
}

static void print_cause(struct terminal *terminal, const json_t *cause) {
    size_t i = 0;
    while (strcmp(meanings[i].kind, text_of(cause, "kind")) != 0) i++;
    if (text_of(cause, "file"))
        terminal_print(terminal, "  %s:%u: ", text_of(cause, "file"),
                       (unsigned)count_of(cause, "line"));
    else
        terminal_print(terminal, "  PTX line %u: ", (unsigned)count_of(cause, "ptx_line"));
    if (text_of(cause, "instruction"))
        terminal_print(terminal, "%s: ", text_of(cause, "instruction"));
    if (meanings[i].counted)
        terminal_print(terminal, "%s ",
                       units_of(count_of(cause, "count"), meanings[i].counted).text);
    terminal_print(terminal, "%s\n", meanings[i].words);
}

static void print_kernel(struct terminal *terminal, const json_t *kernel) {
    struct arena arena = {0};
    uint32_t block[3];
    for (size_t axis = 0; axis < 3; axis++)
        block[axis] =
            (uint32_t)json_integer_value(json_array_get(json_object_get(kernel, "block"), axis));
    terminal_styled(terminal, STYLE_BOLD, "%s", demangle_brief(&arena, text_of(kernel, "kernel")));
    arena_release(&arena);
    terminal_print(terminal, ", blocks of %s: %s, %s\n", units_shape(block).text,
                   units_of(count_of(kernel, "launches"), "launch").text,
                   units_duration((double)count_of(kernel, "nanoseconds") / 1e9).text);
    if (count_of(kernel, "fast_blocks"))
        terminal_print(terminal, "  %s in the fast form\n",
                       units_of(count_of(kernel, "fast_blocks"), "block").text);
    if (count_of(kernel, "general_blocks"))
        terminal_print(terminal, "  %s in the general form: %s\n",
                       units_of(count_of(kernel, "general_blocks"), "block").text,
                       text_of(kernel, "why_general"));
    const json_t *causes = json_object_get(kernel, "causes");
    size_t count = json_array_size(causes);
    for (size_t i = 0; i < min_u64(count, SHOWN_CAUSES); i++)
        print_cause(terminal, json_array_get(causes, i));
    if (count > SHOWN_CAUSES)
        terminal_print(terminal, "  --json lists %zu more\n", count - SHOWN_CAUSES);
}

void explanation_print(struct terminal *terminal, const json_t *list) {
    if (!json_array_size(list)) terminal_print(terminal, "heddle: no kernel ran\n");
    for (size_t i = 0; i < json_array_size(list); i++)
        print_kernel(terminal, json_array_get(list, i));
}
