// Records: what a CUDA process (a process of the user's) tells the command, one line each.
//
//     type<TAB>key=value<TAB>key=value<NEWLINE>
//
// In a value, a tab, newline or backslash is escaped with a backslash. Keys may repeat, and keep
// their order. diagnostic.h has the records that every command understands.
#pragma once

#include "support/list.h"
#include "support/text.h"

// Writing: begin a line, add fields, then hand it to sink_send.
void record_begin(struct text *line, const char *type);
void record_add(struct text *line, const char *key, const char *value); // null adds nothing
void record_add_number(struct text *line, const char *key, uint64_t value);
void record_add_real(struct text *line, const char *key, double value); // exact in any locale
void record_add_numbers(struct text *line, const char *key, const uint64_t *values, size_t count);
void record_add_shape(struct text *line, const char *key, const uint32_t shape[3]);

struct record_field {
    const char *key, *value;
};

struct record {
    const char *type;
    LIST_OF(struct record_field) fields;
};

// Parses one line, without its newline. False if it is not a record.
bool record_parse(struct arena *arena, const char *line, size_t length, struct record *record);
bool record_is(const struct record *record, const char *type);

// These read the key's first field. An absent one is null or zero.
const char *record_get(const struct record *record, const char *key);
uint64_t record_number(const struct record *record, const char *key);
double record_real(const struct record *record, const char *key);
// Returns how many there were, and zeroes the rest.
size_t record_numbers(const struct record *record, const char *key, uint64_t *values, size_t count);
void record_shape(const struct record *record, const char *key, uint32_t shape[3]);
// As record_numbers, for a field found by walking `fields`.
size_t record_split_numbers(const char *value, uint64_t *values, size_t count);
