// Turns the tracer's records into JSON.
#include "report/source.h"
#include "report/trace/trace.h"
#include "support/demangle.h"
#include "support/disguise.h"

#include <stdlib.h>
#include <string.h>

void trace_report_begin(struct trace_report *report) {
    report->writers = json_array();
    report->threads = json_array();
    report->launches = json_array();
    report->array_names = json_object();
}

void trace_report_release(struct trace_report *report) {
    json_decref(report->writers);
    json_decref(report->threads);
    json_decref(report->launches);
    json_decref(report->array_names);
    arena_release(&report->arena);
}

// From "ELEMENT VALUE NAME". A value that JSON cannot hold is null, and is spelt in "text".
static json_t *access_of(const char *field) {
    char *value;
    json_int_t element = strtoll(field, &value, 10);
    size_t length = strcspn(++value, " ");
    json_t *number = json_loadb(value, length, JSON_DECODE_ANY, NULL);
    if (!number)
        number = json_loadb(value, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    json_t *access = json_pack("{s:o, s:I, s:o?}", "name", document_string(value + length + 1),
                               "element", element, "value", number);
    if (!number) json_object_set_new(access, "text", json_stringn(value, length));
    return access;
}

static json_t *shape_of(const struct record *record, const char *key) {
    uint32_t shape[3];
    record_shape(record, key, shape);
    return document_shape(shape);
}

static json_t *file_of(struct trace_report *report, const char *path) {
    char *revealed = arena_format(&report->arena, "%s", path);
    source_reveal_paths(revealed);
    return *path ? document_string(revealed) : json_null();
}

static json_t *thread_of(struct trace_report *report, const struct record *record) {
    return json_pack("{s:o, s:I, s:o, s:o}", "kernel",
                     document_string(demangle_kernel(&report->arena, record_get(record, "kernel"))),
                     "launch", (json_int_t)record_number(record, "launch"), "block",
                     shape_of(record, "block"), "thread", shape_of(record, "thread"));
}

static int compare_accesses(const void *a, const void *b) {
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int by_name = strcmp(trace_text(left, "name"), trace_text(right, "name"));
    json_int_t apart = trace_number(left, "element") - trace_number(right, "element");
    return by_name ? by_name : (apart > 0) - (apart < 0);
}

static int compare_writers(const void *a, const void *b) {
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    json_int_t apart = trace_number(left, "launch") - trace_number(right, "launch");
    for (size_t axis = 3; !apart && axis--;)
        apart = json_integer_value(json_array_get(json_object_get(left, "block"), axis)) -
                json_integer_value(json_array_get(json_object_get(right, "block"), axis));
    return (apart > 0) - (apart < 0);
}

// glibc's sort keeps equal items in their order.
static json_t *sorted(json_t *list, int (*compare)(const void *, const void *),
                      bool drops_repeats) {
    size_t count = json_array_size(list);
    json_t **items = (json_t **)allocate_zeroed(count + 1, sizeof(json_t *)),
           *result = json_array();
    for (size_t i = 0; i < count; i++) items[i] = json_array_get(list, i);
    qsort((void *)items, count, sizeof(json_t *), compare);
    for (size_t i = 0; i < count; i++)
        if (!i || !drops_repeats || compare((void *)&items[i - 1], (void *)&items[i]))
            json_array_append(result, items[i]);
    free((void *)items);
    json_decref(list);
    return result;
}

static void add_writer(struct trace_report *report, const struct record *record) {
    json_t *writer = thread_of(report, record), *inputs = json_array(),
           *store = access_of(record_get(record, "store"));
    FOR_EACH_ITEM (field, &record->fields)
        if (strcmp(field->key, "input") == 0)
            json_array_append_new(inputs, access_of(field->value));
    json_object_set_new(writer, "file", file_of(report, record_get(record, "file")));
    json_object_set_new(writer, "line", document_count(record_number(record, "line")));
    json_object_update_new(writer, store);
    json_object_set_new(writer, "atomic", json_boolean(record_number(record, "atomic")));
    json_object_set_new(writer, "inputs", sorted(inputs, compare_accesses, true));
    json_array_append_new(report->writers, writer);
}

static json_t *steps_of(struct trace_report *report, const struct record *record, bool of_warp) {
    json_t *steps = json_array(), *file = json_null(), *step = NULL;
    FOR_EACH_ITEM (field, &record->fields) {
        uint64_t numbers[2];
        record_split_numbers(field->value, numbers, 2);
        if (strcmp(field->key, "file") == 0) {
            json_decref(file);
            file = file_of(report, field->value);
        } else if (strcmp(field->key, "step") == 0) {
            step = of_warp ? json_pack("{s:O, s:I, s:I}", "file", file, "line",
                                       (json_int_t)numbers[0], "lanes", (json_int_t)numbers[1])
                           : json_pack("{s:O, s:I, s:[], s:[], s:[]}", "file", file, "line",
                                       (json_int_t)numbers[0], "loads", "stores", "branches");
            json_array_append_new(steps, step);
        } else if (strcmp(field->key, "branch") == 0) {
            json_array_append_new(json_object_get(step, "branches"),
                                  json_pack("{s:I, s:I}", "alike", (json_int_t)numbers[0], "lanes",
                                            (json_int_t)numbers[1]));
        } else if (strcmp(field->key, "load") == 0 || strcmp(field->key, "store") == 0) {
            json_array_append_new(json_object_get(step, *field->key == 'l' ? "loads" : "stores"),
                                  access_of(field->value));
        }
    }
    json_decref(file);
    return steps;
}

static bool ends_in_launch(const json_t *list, uint64_t launch) {
    return json_array_size(list) &&
           (uint64_t)trace_number(json_array_get(list, json_array_size(list) - 1), "launch") ==
               launch;
}

static void add_launch(struct trace_report *report, const struct record *record) {
    uint64_t number = record_number(record, "launch"), writers = record_number(record, "writers");
    json_t *arrays = json_object(), *writer;
    report->launch_count++;
    report->has_array |= record_number(record, "has_array");
    FOR_EACH_ITEM (field, &record->fields) {
        if (strcmp(field->key, "array") != 0) continue;
        char *name;
        json_t *elements = document_count(strtoull(field->value, &name, 10));
        json_object_set_new(arrays, name + 1, elements);
    }
    json_object_update(report->array_names, arrays);
    if (writers || ends_in_launch(report->threads, number))
        json_array_append_new(report->launches,
                              json_pack("{s:I, s:o, s:o, s:O}", "launch", (json_int_t)number,
                                        "grid", shape_of(record, "grid"), "block",
                                        shape_of(record, "block"), "arrays", arrays));
    json_decref(arrays);
    for (size_t i = json_array_size(report->writers);
         writers && i-- && (writer = json_array_get(report->writers, i));)
        writers -= (uint64_t)trace_number(writer, "launch") == number;
    report->unlisted_writers += writers;
}

void trace_report_add(struct trace_report *report, const struct record *record) {
    if (record_is(record, "writer")) add_writer(report, record);
    if (record_is(record, "traced")) add_launch(report, record);
    if (record_is(record, "steps")) {
        json_t *thread = thread_of(report, record);
        json_object_set_new(thread, "lane", document_count(record_number(record, "lane")));
        json_object_set_new(thread, "complete", json_boolean(!record_number(record, "cut")));
        json_object_set_new(thread, "steps", steps_of(report, record, false));
        json_array_append_new(report->threads, thread);
    }
    for (size_t i = json_array_size(report->threads); record_is(record, "warp") && i--;) {
        json_t *thread = json_array_get(report->threads, i);
        if ((uint64_t)trace_number(thread, "launch") != record_number(record, "launch")) continue;
        json_object_set_new(thread, "warp", steps_of(report, record, true));
        break;
    }
}

json_t *trace_report_document(struct trace_report *report, const char *device) {
    json_t *document = document_create("trace", device), *steps = json_array(), *thread, *step;
    size_t i, j;
    report->writers = sorted(report->writers, compare_writers, false);
    json_array_foreach(report->threads, i, thread) {
        json_array_foreach(json_object_get(thread, "steps"), j, step) {
            json_object_set(step, "launch", json_object_get(thread, "launch"));
            if (report->follows_thread) json_array_append(steps, step);
        }
    }
    json_object_set(document, "writers", report->writers);
    json_object_set_new(document, "unlisted_writers", document_count(report->unlisted_writers));
    json_object_set_new(document, "steps", steps);
    return document;
}
