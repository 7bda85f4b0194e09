#include "cli/plan/shapes.h"

#include <string.h>

struct reader {
    const char *option, *text, *at;
    struct error *error;
};

static bool refuse(const struct reader *reader, const char *problem) {
    return error_set(reader->error, "%s %.200s: %s", reader->option, reader->text, problem);
}

static bool refuse_form(const struct reader *reader) {
    refuse(reader, "expected one to three whole numbers");
    return error_help(reader->error, "write %s 1000, %s 64x4 or %s 8x8x4", reader->option,
                      reader->option, reader->option);
}

static bool read_side(struct reader *reader, uint64_t *side) {
    reader->at += strspn(reader->at, " ");
    size_t digits = strspn(reader->at, "0123456789");
    if (*reader->at == '-') return refuse(reader, "a number cannot be negative");
    if (digits == 0) return refuse_form(reader);
    if (digits > 1 && *reader->at == '0') {
        refuse(reader, "a number cannot start with 0");
        return error_help(reader->error, "a comma separates dimensions, so write 1024, not 1,024");
    }
    for (*side = 0; digits > 0; digits--) {
        uint64_t digit = (uint64_t)(*reader->at++ - '0');
        if (*side > (INT64_MAX - digit) / 10)
            return refuse(reader, "too large: the most is 2^63 - 1");
        *side = *side * 10 + digit;
    }
    reader->at += strspn(reader->at, " ");
    return true;
}

static bool skip_separator(struct reader *reader) {
    static const char *const separators[] = {"x", "X", ",", "*", "×"};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (strncmp(reader->at, separators[i], strlen(separators[i])) != 0) continue;
        reader->at += strlen(separators[i]);
        return true;
    }
    return false;
}

static bool read_sides(struct reader *reader, struct heddle_shape *shape) {
    uint64_t *sides[] = {&shape->x, &shape->y, &shape->z};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!read_side(reader, sides[i])) return false;
        if (!*reader->at) return true;
        if (!skip_separator(reader)) break;
    }
    return refuse_form(reader);
}

bool shapes_read_extent(const char *option, const char *text, struct heddle_shape *shape,
                        struct error *error) {
    struct reader reader = {option, text, text, error};
    *shape = heddle_shape_make(1, 1, 1);
    if (!read_sides(&reader, shape)) return false;
    if (heddle_shape_count(*shape) == 0) return refuse(&reader, "a side cannot be zero");
    if (heddle_shape_count(*shape) > INT64_MAX)
        return refuse(&reader, "too large: the product of the sides is at most 2^63 - 1");
    return true;
}

bool shapes_read_position(const char *option, const char *text, struct heddle_shape *shape,
                          struct error *error) {
    *shape = heddle_shape_make(0, 0, 0);
    return read_sides(&(struct reader){option, text, text, error}, shape);
}
