// A grid of cells, shaded by a value or coloured by a category. Keep it to some 20,000 cells.
#pragma once

#include "report/html/page.h"

struct heat_map {
    const char *description; // for those who cannot see it
    uint32_t columns, rows;
    const double *values; // row after row; NAN leaves a cell empty

    // Shades run from the first value to the second, which the key names.
    double low, high;
    const char *low_name, *high_name;
    // Or, if this null-terminated list is given, each value is an index into it and into `tones`.
    const char *const *categories;
    const enum tone *tones;

    // May be null. Appends what to show when the pointer is over a cell.
    void (*describe)(const void *context, uint32_t column, uint32_t row, struct text *tip);
    const void *context;
};

void heat_map_draw(struct page *page, const struct heat_map *map);
