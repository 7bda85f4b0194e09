#include "protocol/diagnostic.h"

#include <stdlib.h>
#include <string.h>

const char *severity_name(enum severity severity) {
    return severity == SEVERITY_NOTE ? "note" : severity == SEVERITY_WARNING ? "warning" : "error";
}

bool location_is_set(const struct location *location) {
    return location_has_line(location) || location->note || location->stack || location->frames;
}

// Each location begins with its line, and the fields that follow belong to it.
static void write_location(struct text *line, const struct location *location) {
    record_add_number(line, "at", location->line);
    record_add(line, "at.file", location_has_line(location) ? location->file : NULL);
    record_add(line, "at.note", location->note);
    if (location->stack)
        record_add_stack(line, "at.frames", location->stack);
    else
        record_add(line, "at.frames", location->frames);
}

void diagnostic_write(struct text *line, const struct diagnostic *diagnostic) {
    record_begin(line, "diagnostic");
    record_add_number(line, "severity", diagnostic->severity);
    record_add(line, "kind", diagnostic->kind);
    record_add(line, "message", diagnostic->message);
    if (diagnostic->help && *diagnostic->help) record_add(line, "help", diagnostic->help);
    record_add(line, "kernel", diagnostic->kernel);
    record_add_number(line, "count", max_u64(diagnostic->count, 1));
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        if (location_is_set(&diagnostic->locations[i]))
            write_location(line, &diagnostic->locations[i]);
    for (size_t i = 0; i < DIAGNOSTIC_MAX_NOTES; i++)
        record_add(line, "note", diagnostic->notes[i]);
}

void diagnostic_send(struct sink *sink, const struct diagnostic *diagnostic) {
    struct text line = {0};
    diagnostic_write(&line, diagnostic);
    sink_send(sink, &line);
    sink_wait(sink);
}

void diagnostic_read(const struct record *record, struct diagnostic *diagnostic) {
    const char *message = record_get(record, "message");
    *diagnostic = (struct diagnostic){
        .severity = (enum severity)min_u64(record_number(record, "severity"), SEVERITY_FAILURE),
        .kind = record_get(record, "kind"),
        .message = message ? message : "",
        .help = record_get(record, "help"),
        .kernel = record_get(record, "kernel"),
        .count = max_u64(record_number(record, "count"), 1),
    };
    struct location surplus, *location = &surplus;
    size_t locations = 0, notes = 0;
    FOR_EACH_ITEM (field, &record->fields) {
        if (strcmp(field->key, "at") == 0) {
            location = locations < DIAGNOSTIC_MAX_LOCATIONS ? &diagnostic->locations[locations++]
                                                            : &surplus;
            location->line = (uint32_t)strtoul(field->value, NULL, 10);
        }
        if (strcmp(field->key, "at.file") == 0) location->file = field->value;
        if (strcmp(field->key, "at.note") == 0) location->note = field->value;
        if (strcmp(field->key, "at.frames") == 0) location->frames = field->value;
        if (strcmp(field->key, "note") == 0 && notes < DIAGNOSTIC_MAX_NOTES)
            diagnostic->notes[notes++] = field->value;
    }
}

void failure_send(struct sink *sink, const struct error *error, const char *kernel,
                  const struct host_stack *stack) {
    diagnostic_send(sink, &(struct diagnostic){.severity = SEVERITY_FAILURE,
                                               .message = error->message,
                                               .help = error->help,
                                               .kernel = kernel,
                                               .locations = {{.stack = stack}}});
}

char *last_kernel_line(const char *kernel, const char *file, uint32_t line) {
    struct text record = {0};
    record_begin(&record, "last-kernel");
    record_add(&record, "kernel", kernel);
    record_add(&record, "file", file);
    record_add_number(&record, "line", line);
    text_add(&record, "\n");
    return record.bytes;
}

void progress_send(struct sink *sink, const char *kernel, uint64_t blocks_done, uint64_t blocks,
                   uint64_t elapsed_ns) {
    struct text line = {0};
    record_begin(&line, "progress");
    record_add(&line, "kernel", kernel);
    record_add_number(&line, "done", blocks_done);
    record_add_number(&line, "blocks", blocks);
    record_add_number(&line, "elapsed", elapsed_ns);
    sink_send(sink, &line);
}

void progress_end(struct sink *sink) {
    progress_send(sink, NULL, 0, 0, 0);
    sink_wait(sink);
}
