#include "report/document.h"

#include "support/file.h"
#include "support/utf8.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DOCUMENT_FORMAT = 1 };

json_t *document_create(const char *command, const char *device) {
    return document_object((struct document_field[]){
        {"format", document_count(DOCUMENT_FORMAT)},
        {"command", document_string(command)},
        {"device", document_string(device)},
        {0},
    });
}

json_t *document_string(const char *text) {
    if (!text) return json_null();
    struct arena arena = {0};
    json_t *string = json_string(utf8_repair(&arena, text));
    arena_release(&arena);
    return string;
}

json_t *document_real(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *document_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *document_object(const struct document_field *fields) {
    json_t *object = json_object();
    for (; fields->key; fields++)
        json_object_set_new(object, fields->key, fields->value ? fields->value : json_null());
    return object;
}

json_t *document_shape(const uint32_t shape[3]) {
    return json_pack("[I, I, I]", (json_int_t)shape[0], (json_int_t)shape[1], (json_int_t)shape[2]);
}

json_t *document_diagnostic(const struct diagnostic *diagnostic) {
    json_t *locations = json_array(), *notes = json_array();
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++) {
        const struct location *at = &diagnostic->locations[i];
        if (!location_has_line(at)) continue;
        json_array_append_new(locations, document_object((struct document_field[]){
                                             {"file", document_string(at->file)},
                                             {"line", document_count(at->line)},
                                             {"note", document_string(at->note ? at->note : "")},
                                             {0},
                                         }));
    }
    for (size_t i = 0; i < DIAGNOSTIC_MAX_NOTES; i++)
        if (diagnostic->notes[i])
            json_array_append_new(notes, document_string(diagnostic->notes[i]));
    json_t *object = json_object();
    json_object_set_new(object, "kind", document_string(diagnostic->kind));
    json_object_set_new(object, "severity", json_string(severity_name(diagnostic->severity)));
    json_object_set_new(object, "message", document_string(diagnostic->message));
    json_object_set_new(object, "kernel", document_string(diagnostic->kernel));
    json_object_set_new(object, "count", document_count(max_u64(diagnostic->count, 1)));
    json_object_set_new(object, "locations", locations);
    json_object_set_new(object, "help", document_string(diagnostic->help));
    json_object_set_new(object, "notes", notes);
    return object;
}

char *document_path(struct arena *arena, const char *path) {
    struct text expanded = {0};
    for (const char *at = path; *at; at++) {
        if (at[0] == '%' && at[1] == 'p')
            text_format(&expanded, "%d", getpid());
        else
            text_append(&expanded, at, 1);
        if (at[0] == '%' && (at[1] == 'p' || at[1] == '%')) at++;
    }
    char *result = arena_string(arena, text_string(&expanded), expanded.length);
    text_release(&expanded);
    return result;
}

bool document_save_text(const struct text *contents, const char *path, struct error *error) {
    if (strcmp(path, "-") == 0) {
        fflush(stdout);
        return file_write_all(STDOUT_FILENO, contents->bytes, contents->length) ||
               error_set(error, "cannot write to stdout: %s", strerror(errno));
    }
    struct arena arena = {0};
    bool saved =
        file_replace(document_path(&arena, path), contents->bytes, contents->length, error);
    arena_release(&arena);
    return saved;
}

static int append_json(const char *bytes, size_t length, void *text) {
    text_append(text, bytes, length);
    return 0;
}

bool document_save(const json_t *document, const char *path, struct error *error) {
    struct text contents = {0};
    json_dump_callback(document, append_json, &contents, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    text_add(&contents, "\n");
    bool saved = document_save_text(&contents, path, error);
    text_release(&contents);
    return saved;
}
