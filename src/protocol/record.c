#include "protocol/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void record_begin(struct text *line, const char *type) {
    text_add(line, type);
}

static void add_key(struct text *line, const char *key) {
    text_add(line, "\t");
    text_add(line, key);
    text_add(line, "=");
}

void record_add(struct text *line, const char *key, const char *value) {
    if (!value) return;
    add_key(line, key);
    for (;; value++) {
        size_t plain = strcspn(value, "\t\n\\");
        text_append(line, value, plain);
        value += plain;
        if (!*value) return;
        text_add(line, *value == '\t' ? "\\t" : *value == '\n' ? "\\n" : "\\\\");
    }
}

void record_add_number(struct text *line, const char *key, uint64_t value) {
    record_add_numbers(line, key, &value, 1);
}

// A real number travels as its bits, because the program's locale may write a comma for the point.
void record_add_real(struct text *line, const char *key, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    record_add_number(line, key, bits);
}

void record_add_numbers(struct text *line, const char *key, const uint64_t *values, size_t count) {
    add_key(line, key);
    for (size_t i = 0; i < count; i++) text_format(line, "%s%" PRIu64, i ? "," : "", values[i]);
}

void record_add_shape(struct text *line, const char *key, const uint32_t shape[3]) {
    record_add_numbers(line, key, (uint64_t[]){shape[0], shape[1], shape[2]}, 3);
}

static bool unescape(char *value) {
    char *out = value;
    for (const char *in = value; *in; in++) {
        if (*in != '\\') {
            *out++ = *in;
            continue;
        }
        in++;
        if (*in != 't' && *in != 'n' && *in != '\\') return false;
        *out++ = *in == 't' ? '\t' : *in == 'n' ? '\n' : '\\';
    }
    *out = '\0';
    return true;
}

bool record_parse(struct arena *arena, const char *line, size_t length, struct record *record) {
    char *rest = arena_string(arena, line, length);
    *record = (struct record){.type = strsep(&rest, "\t")};
    while (rest) {
        char *value = strsep(&rest, "\t");
        const char *key = strsep(&value, "=");
        if (!value || !unescape(value)) return false;
        LIST_PUSH(arena, &record->fields, (struct record_field){key, value});
    }
    return *record->type && !memchr(line, '\0', length);
}

bool record_is(const struct record *record, const char *type) {
    return strcmp(record->type, type) == 0;
}

const char *record_get(const struct record *record, const char *key) {
    FOR_EACH_ITEM (field, &record->fields)
        if (strcmp(field->key, key) == 0) return field->value;
    return NULL;
}

uint64_t record_number(const struct record *record, const char *key) {
    uint64_t value;
    record_numbers(record, key, &value, 1);
    return value;
}

double record_real(const struct record *record, const char *key) {
    uint64_t bits = record_number(record, key);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

size_t record_split_numbers(const char *value, uint64_t *values, size_t count) {
    memset(values, 0, count * sizeof *values);
    size_t found = 0;
    while (value && *value && found < count) {
        char *end;
        values[found++] = strtoull(value, &end, 10);
        value = *end == ',' ? end + 1 : NULL;
    }
    return found;
}

size_t record_numbers(const struct record *record, const char *key, uint64_t *values,
                      size_t count) {
    return record_split_numbers(record_get(record, key), values, count);
}

void record_shape(const struct record *record, const char *key, uint32_t shape[3]) {
    uint64_t values[3];
    record_numbers(record, key, values, 3);
    for (int axis = 0; axis < 3; axis++) shape[axis] = (uint32_t)values[axis];
}
