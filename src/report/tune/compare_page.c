// compare's report as an HTML page.
#include "report/html/plot.h"
#include "report/tune/compare.h"

#include <math.h>
#include <stdlib.h>

enum series { SERIES_CPU, SERIES_GPU, SERIES_KERNELS, SERIES_COUNT };

static double time_in(const struct compare_row *row, enum series series) {
    double time_us = series == SERIES_CPU   ? row->cpu_us
                     : series == SERIES_GPU ? row->gpu_us
                                            : row->kernel_us;
    return fmax(time_us, 0.1);
}

static int compare_points(const void *left, const void *right) {
    const struct plot_point *a = left, *b = right;
    return (a->x > b->x) - (a->x < b->x);
}

static void stretch(struct axis *axis, double value) {
    axis->low = fmin(axis->low, pow(10, floor(log10(value))));
    axis->high = fmax(axis->high, pow(10, floor(log10(value)) + 1));
}

static void draw_series(struct arena *arena, const struct plot *plot,
                        const struct comparison *comparison, enum series series, enum tone tone) {
    LIST_OF(struct plot_point) points = {0};
    FOR_EACH_ITEM (row, &comparison->rows)
        if (row->timed)
            LIST_PUSH(arena, &points, (struct plot_point){row->size, time_in(row, series)});
    qsort(points.items, points.count, sizeof *points.items, compare_points);
    plot_line(plot, points.items, points.count, tone, series == SERIES_KERNELS);
    FOR_EACH_ITEM (row, &comparison->rows)
        if (row->timed)
            plot_dot(plot, (struct plot_point){row->size, time_in(row, series)}, tone, NULL,
                     arena_format(arena, "%s: %s", trial_name(arena, row->trial),
                                  units_microseconds(time_in(row, series)).text));
}

static void write_plot(struct page *page, struct arena *arena,
                       const struct comparison *comparison) {
    static const char *const names[] = {"CPU", "GPU, with copies", "GPU, kernels only", NULL};
    static const enum tone tones[] = {TONE_WARNING, TONE_GOOD, TONE_ACCENT};
    const struct trial *first = comparison->rows.items[0].trial;
    struct plot plot = {
        .page = page,
        .description = "The CPU's and the GPU's times against the size",
        .x = {comparison->by_value ? first->defines.items[0].name : "the CPU's microseconds",
              INFINITY, 0, AXIS_LOG10, 0},
        .y = {"microseconds", INFINITY, 0, AXIS_LOG10, 0},
    };
    FOR_EACH_ITEM (row, &comparison->rows) {
        if (!row->timed) continue;
        stretch(&plot.x, fmax(row->size, 0.1));
        for (enum series series = 0; series < SERIES_COUNT; series++)
            stretch(&plot.y, time_in(row, series));
    }
    page_card(page, CARD_HALF, "Time against size", "Both axes are logarithmic. Lower is faster.");
    plot_begin(&plot);
    for (enum series series = 0; series < SERIES_COUNT; series++)
        draw_series(arena, &plot, comparison, series, tones[series]);
    plot_end(&plot);
    page_legend(page, names, tones);
}

static void write_table(struct page *page, struct arena *arena,
                        const struct comparison *comparison) {
    static const char *const headings[] = {"",          ">CPU",       ">Copy in", ">Kernels",
                                           ">Copy out", ">GPU total", "Faster",   NULL};
    page_card(page, CARD_HALF, "Times",
              "CPU is the same kernels run on this CPU by Heddle, compilation left out.");
    page_table(page, headings);
    FOR_EACH_ITEM (row, &comparison->rows) {
        const double times[] = {row->cpu_us, row->copy_in_us, row->kernel_us, row->copy_out_us,
                                row->gpu_us};
        page_row(page, row->timed ? TONE_PLAIN : TONE_BAD);
        page_cell(page, "%s", trial_name(arena, row->trial));
        for (size_t i = 0; i < COUNT_OF(times); i++)
            page_cell(page, "%s",
                      row->timed && times[i] > 0 ? units_microseconds(times[i]).text : "");
        page_cell(page, "%s", compare_row_verdict(arena, row));
    }
    page_table_end(page);
}

bool compare_save_page(const struct trials *trials, const char *path, struct error *error) {
    struct arena arena = {0};
    struct comparison comparison = comparison_of(&arena, trials);
    struct page page;
    page_begin(&page, "compare", trials->subject,
               arena_format(&arena, "The GPU's times are %s.", trials_basis(&arena, trials)));
    page_section(&page, "Is the GPU worth it?", NULL);
    const char *with = comparison_conclusion(&arena, &comparison, true);
    if (with)
        page_callout(&page, comparison.wins_with_copies ? TONE_GOOD : TONE_WARNING,
                     trials->measured ? "measured" : "estimated", with,
                     comparison_conclusion(&arena, &comparison, false));
    write_table(&page, &arena, &comparison);
    if (with) write_plot(&page, &arena, &comparison);
    arena_release(&arena);
    return page_save(&page, path, error);
}
