// How far apart two names are, for "did you mean". Inline, because libheddle links nothing else.
#pragma once

#include "support/base.h"

#include <string.h>

// The fewest letters to add, drop or change. Only the start of a very long `to` counts.
static inline size_t edit_distance(const char *from, const char *to) {
    size_t row[64], length = min_u64(strlen(to), COUNT_OF(row) - 1);
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (; *from; from++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*from != to[j - 1]);
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}
