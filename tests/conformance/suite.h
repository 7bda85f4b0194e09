// The conformance suite: instruction forms, the values that they get, and how results are judged.
#pragma once

#include "support/list.h"

#include <stdio.h>

enum { CASE_COUNT = 2048, MAX_SOURCES = 4 };

// Each array of values or results starts at a multiple of this, whatever its elements' width.
enum { ARRAY_BYTES = CASE_COUNT * 8 };

struct value_type {
    const char *name;
    unsigned bits; // of its register
    enum { INTEGER, SMALL, TRUTH, REAL } kind;
    unsigned element_bits, fraction_bits;
};

// One line of forms.txt, which becomes one kernel.
struct group {
    const char *line;
    const struct value_type *result, *sources[MAX_SOURCES];
    unsigned source_count;
    bool approximate;
    LIST_OF(const char *) forms;
};

struct suite {
    struct arena arena;
    LIST_OF(struct group) groups;
};

struct cases {
    uint64_t sources[CASE_COUNT][MAX_SOURCES];
};

PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

// forms.c
void suite_read(struct suite *suite, const char *path);
// Kernel `gN` takes the sources' arrays and the results' arrays. Each thread runs one case; with
// `uniform`, each block does, so that its values are the same in every lane.
void suite_write_ptx(const struct suite *suite, bool uniform, FILE *file);

// values.c
const struct value_type *value_type_named(const char *name);
double value_as_double(const struct value_type *type, uint64_t element);
void cases_make(const struct group *group, struct cases *cases);

// tolerance.c
// Whether an approximate form's result is within the error that PTX states.
bool is_close_enough(const struct group *group, const char *form, const uint64_t *sources,
                     uint64_t result);
// The result, without what PTX leaves open.
uint64_t comparable(const struct group *group, const uint64_t *sources, uint64_t result);
