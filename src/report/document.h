// The result document: one JSON value, from which every kind of report is rendered.
#pragma once

#include "protocol/diagnostic.h"

#include <jansson.h>

// {"format": 1, "command": ..., "device": ...}
json_t *document_create(const char *command, const char *device);

// Unlike json_string and json_real these never fail: bytes that are not UTF-8 become U+FFFD, and a
// null string or a number that is not finite becomes JSON's null.
json_t *document_string(const char *text);
json_t *document_real(double value);
// A count too large for a JSON integer becomes a real.
json_t *document_count(uint64_t count);
json_t *document_shape(const uint32_t shape[3]);
// {"kind", "severity", "message", "kernel", "count", "locations": [{"file", "line", "note"}],
//  "help", "notes"}
json_t *document_diagnostic(const struct diagnostic *diagnostic);

struct document_field {
    const char *key;
    json_t *value;
};

// An object of the fields before the one with no key. It takes the values; null becomes JSON's
// null.
json_t *document_object(const struct document_field *fields);

// Replace the file atomically. In `path`, %p stands for the process id and %% for a percent sign;
// "-" is stdout.
bool document_save(const json_t *document, const char *path, struct error *error);
bool document_save_text(const struct text *contents, const char *path, struct error *error);
// The file that `path` names once %p is replaced.
char *document_path(struct arena *arena, const char *path);
