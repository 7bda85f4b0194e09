// Charts as inline SVG. Fill in a plot's first fields, begin it, draw in the axes' units, end it.
#pragma once

#include "report/html/page.h"

enum axis_scale {
    AXIS_LINEAR,
    AXIS_WHOLE,   // linear, with ticks at whole numbers only
    AXIS_PERCENT, // linear, with 1 shown as 100%
    AXIS_LOG2,
    AXIS_LOG10,
};

struct axis {
    const char *title;
    double low, high; // `low` above `high` reverses a linear axis
    enum axis_scale scale;
    double step; // between a linear axis's ticks; zero chooses
};

struct plot {
    struct page *page;
    const char *description; // for those who cannot see it
    struct axis x, y;
    double width, height; // zeros suit a half card
};

struct plot_point {
    double x, y;
};

// Whatever lies beyond an axis is drawn at its end. A `label` is printed and a `tip` shows under
// the pointer; either may be null.
void plot_begin(struct plot *plot);
void plot_line(const struct plot *plot, const struct plot_point *points, size_t count,
               enum tone tone, bool dashed);
void plot_dot(const struct plot *plot, struct plot_point at, enum tone tone, const char *label,
              const char *tip);
void plot_box(const struct plot *plot, struct plot_point corner, struct plot_point opposite,
              enum tone tone, const char *tip);
// A hairline in the colour of the background, which parts a box into cells.
void plot_cut(const struct plot *plot, struct plot_point from, struct plot_point to);
void plot_end(const struct plot *plot);
