// What `heddle trace` learnt. It gathers in the JSON document, from which the other forms are made.
#pragma once

#include "protocol/record.h"
#include "report/document.h"
#include "report/terminal.h"

struct trace_report {
    const char *subject, *element; // the second as the user wrote it, or null
    json_t *writers, *threads;     // a thread has its steps, and its warp's
    json_t *launches;              // those with a writer or a thread
    json_t *array_names;           // of every launch, as keys
    uint64_t launch_count, unlisted_writers;
    bool follows_thread; // the user has named one
    bool has_array;      // some launch was given the one that is asked for
    struct arena arena;
};

void trace_report_begin(struct trace_report *report);
void trace_report_add(struct trace_report *report, const struct record *record);
json_t *trace_report_document(struct trace_report *report, const char *device);
void trace_report_print(struct trace_report *report, struct terminal *terminal);
bool trace_report_save_page(struct trace_report *report, const char *path, struct error *error);
void trace_report_release(struct trace_report *report);

static inline json_int_t trace_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline const char *trace_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
