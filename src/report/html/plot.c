#include "report/html/plot.h"

#include <math.h>

enum { LEFT = 58, RIGHT = 18, TOP = 20, BOTTOM = 42, MOST_TICKS = 24 };

static bool is_logarithmic(const struct axis *axis) {
    return axis->scale == AXIS_LOG2 || axis->scale == AXIS_LOG10;
}

// From 0 to 1. What is not a number goes to 0.
static double along(const struct axis *axis, double value) {
    double fraction = is_logarithmic(axis) ? log(value / axis->low) / log(axis->high / axis->low)
                                           : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(fraction, 0), 1);
}

static double x_of(const struct plot *plot, double x) {
    return LEFT + along(&plot->x, x) * (plot->width - LEFT - RIGHT);
}

static double y_of(const struct plot *plot, double y) {
    return plot->height - BOTTOM - along(&plot->y, y) * (plot->height - TOP - BOTTOM);
}

// 1, 2 or 5 times a power of ten, for about five ticks.
static double round_step(const struct axis *axis) {
    double rough = fabs(axis->high - axis->low) / 6;
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    return axis->scale == AXIS_WHOLE ? fmax(step, 1) : step;
}

static size_t choose_ticks(const struct axis *axis, double ticks[MOST_TICKS]) {
    double low = fmin(axis->low, axis->high), high = fmax(axis->low, axis->high);
    double base = axis->scale == AXIS_LOG2 ? 2 : 10;
    double step = axis->step > 0 ? axis->step : round_step(axis);
    if (is_logarithmic(axis)) {
        low = log(low) / log(base);
        high = log(high) / log(base);
        step = ceil((high - low) / 8);
    }
    double first = ceil(low / step - 1e-9);
    size_t count = 0;
    for (; count < MOST_TICKS && first + count <= high / step + 1e-9; count++) {
        double tick = (first + count) * step;
        ticks[count] = is_logarithmic(axis) ? pow(base, tick) : tick + 0.0; // never -0
    }
    return count;
}

static void write_tick(struct page *page, const struct axis *axis, double value) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    if (axis->scale == AXIS_PERCENT) {
        page_write(page, "%g%%</text>", 100 * value);
        return;
    }
    double unit = axis->scale == AXIS_LOG2 ? 1024 : 1000;
    size_t prefix = 0;
    if (fabs(value) >= 10000)
        for (; fabs(value) >= unit && prefix + 1 < COUNT_OF(prefixes); prefix++) value /= unit;
    page_write(page, "%.4g%s</text>", value, prefixes[prefix]);
}

static void draw_axes(const struct plot *plot) {
    struct page *page = plot->page;
    double right = plot->width - RIGHT, bottom = plot->height - BOTTOM, ticks[MOST_TICKS];
    for (size_t i = 0, count = choose_ticks(&plot->x, ticks); i < count; i++) {
        double x = x_of(plot, ticks[i]);
        page_write(page, "<path class=\"rule\" d=\"M%.1f %dV%g\"/>", x, TOP, bottom);
        page_write(page, "<text x=\"%.1f\" y=\"%g\" text-anchor=\"middle\">", x, bottom + 16);
        write_tick(page, &plot->x, ticks[i]);
    }
    for (size_t i = 0, count = choose_ticks(&plot->y, ticks); i < count; i++) {
        double y = y_of(plot, ticks[i]);
        page_write(page, "<path class=\"rule\" d=\"M%d %.1fH%g\"/>", LEFT, y, right);
        page_write(page, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">", LEFT - 6, y + 4);
        write_tick(page, &plot->y, ticks[i]);
    }
    page_write(page, "<path class=\"axis\" d=\"M%d %dV%gH%g\"/>", LEFT, TOP, bottom, right);
    page_write(page, "<text x=\"%g\" y=\"%g\" text-anchor=\"middle\">%s</text>", (LEFT + right) / 2,
               plot->height - 6, plot->x.title);
    page_write(
        page, "<text transform=\"translate(12 %g) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
        (TOP + bottom) / 2, plot->y.title);
}

void plot_begin(struct plot *plot) {
    if (plot->width <= 0) plot->width = 560;
    if (plot->height <= 0) plot->height = 280;
    page_write(plot->page, "<svg viewBox=\"0 0 %g %g\" role=\"img\" aria-label=\"%s\">\n",
               plot->width, plot->height, plot->description);
    draw_axes(plot);
}

void plot_line(const struct plot *plot, const struct plot_point *points, size_t count,
               enum tone tone, bool dashed) {
    page_write(plot->page, "<polyline class=\"line %s%s\" points=\"", tone_class(tone),
               dashed ? " dashed" : "");
    for (size_t i = 0; i < count; i++)
        page_write(plot->page, "%.1f,%.1f ", x_of(plot, points[i].x), y_of(plot, points[i].y));
    page_write(plot->page, "\"/>\n");
}

static void end_shape(const struct plot *plot, const char *tag, const char *tip) {
    if (tip) page_write(plot->page, "<title>%s</title>", tip);
    page_write(plot->page, "</%s>\n", tag);
}

// Above the point, and running towards the middle so that it stays inside.
static void draw_label(const struct plot *plot, struct plot_point at, enum tone tone,
                       const char *label) {
    double fraction = along(&plot->x, at.x);
    page_write(plot->page,
               "<text class=\"label %s\" x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n",
               tone_class(tone), x_of(plot, at.x), y_of(plot, at.y) - 10,
               fraction < 0.2   ? "start"
               : fraction > 0.8 ? "end"
                                : "middle",
               label);
}

void plot_dot(const struct plot *plot, struct plot_point at, enum tone tone, const char *label,
              const char *tip) {
    page_write(plot->page, "<circle class=\"dot %s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\">",
               tone_class(tone), x_of(plot, at.x), y_of(plot, at.y), label ? 6 : 4);
    end_shape(plot, "circle", tip);
    if (label) draw_label(plot, at, tone, label);
}

void plot_box(const struct plot *plot, struct plot_point corner, struct plot_point opposite,
              enum tone tone, const char *tip) {
    double x0 = x_of(plot, corner.x), x1 = x_of(plot, opposite.x);
    double y0 = y_of(plot, corner.y), y1 = y_of(plot, opposite.y);
    page_write(plot->page,
               "<rect class=\"fill %s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">",
               tone_class(tone), fmin(x0, x1), fmin(y0, y1), fabs(x1 - x0), fabs(y1 - y0));
    end_shape(plot, "rect", tip);
}

void plot_cut(const struct plot *plot, struct plot_point from, struct plot_point to) {
    page_write(plot->page, "<path class=\"cut\" d=\"M%.2f %.2fL%.2f %.2f\"/>", x_of(plot, from.x),
               y_of(plot, from.y), x_of(plot, to.x), y_of(plot, to.y));
}

void plot_end(const struct plot *plot) {
    page_write(plot->page, "</svg>\n");
}
