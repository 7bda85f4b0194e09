// A plan as a web page.
#include "report/html/heat_map.h"
#include "report/html/plot.h"
#include "report/plan/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_DRAWN_KERNELS = 32, // beyond that, the others get figures without pictures
    MOST_BLOCKS_ACROSS = 40,
    FOLDED_WIDTH = 32, // of a one-dimensional shape, drawn as several rows
    MOST_WAVES = 8,
};

static void write_facts(struct page *page, struct plan_rows facts) {
    FOR_EACH_ITEM (fact, &facts.list)
        page_stat(page, fact->cells[0], fact->marked ? TONE_WARNING : TONE_PLAIN, fact->cells[2],
                  "%s", fact->cells[1]);
}

static void write_table(struct page *page, const char *const *headings, struct plan_rows rows,
                        enum tone marked) {
    page_table(page, headings);
    FOR_EACH_ITEM (row, &rows.list) {
        page_row(page, row->marked ? marked : TONE_PLAIN);
        for (size_t i = 0; headings[i]; i++) page_cell(page, "%s", row->cells[i]);
    }
    page_table_end(page);
}

static void write_ranking(struct page *page, const struct plan_report *report) {
    static const char *const headings[] = {"Block", "Grid", ">Occupancy", ">Waves", "Why", NULL};
    page_card(page, CARD_FULL, "Shapes, best first", "By rules of thumb; nothing was run.");
    page_table(page, headings);
    for (size_t i = 0; i < report->ranked; i++) {
        const struct heddle_plan *plan = &report->ranking[i];
        page_row(page, i == 0 ? TONE_GOOD : TONE_PLAIN);
        page_cell(page, "%s", plan_shape_text(report->arena, plan->block));
        page_cell(page, "%s", plan_shape_text(report->arena, plan->grid));
        page_cell(page, "%.3g%%", 100 * plan->occupancy.fraction);
        page_cell(page, "%.2f", plan->waves.count);
        page_cell(page, "%s", plan_reason_text(report, plan));
    }
    page_table_end(page);
}

// A shape laid out as cells: a long single row is folded, and a large shape is sampled.
struct drawing {
    const struct heddle_plan *plan;
    struct heddle_shape shape;
    uint32_t columns, rows;
    bool folded;
};

static bool position_at(const struct drawing *drawing, uint32_t column, uint32_t row,
                        struct heddle_shape *position) {
    struct heddle_shape shape = drawing->shape;
    uint64_t cell = (uint64_t)row * drawing->columns + column;
    uint64_t cells = min_u64(shape.x, (uint64_t)drawing->rows * drawing->columns);
    *position = drawing->folded ? heddle_shape_make(plan_sampled(cell, cells, shape.x), 0, 0)
                                : heddle_shape_make(plan_sampled(column, drawing->columns, shape.x),
                                                    plan_sampled(row, drawing->rows, shape.y), 0);
    return !drawing->folded || cell < cells;
}

static struct drawing drawing_of(const struct heddle_plan *plan, struct heddle_shape shape,
                                 uint32_t most_across) {
    struct drawing drawing = {plan, shape, .folded = shape.y == 1 && shape.x > FOLDED_WIDTH};
    drawing.columns = drawing.folded ? FOLDED_WIDTH : min_u64(shape.x, most_across);
    drawing.rows = drawing.folded ? min_u64(divide_up(shape.x, FOLDED_WIDTH), FOLDED_WIDTH)
                                  : min_u64(shape.y, most_across);
    return drawing;
}

static void draw_cells(struct page *page, struct arena *arena, const struct drawing *drawing,
                       struct heat_map map,
                       double (*category_of)(const struct heddle_plan *, struct heddle_shape)) {
    double *values = ARENA_NEW(arena, double, (size_t)drawing->columns * drawing->rows);
    struct heddle_shape position;
    for (uint32_t row = 0, cell = 0; row < drawing->rows; row++)
        for (uint32_t column = 0; column < drawing->columns; column++)
            values[cell++] = position_at(drawing, column, row, &position)
                                 ? category_of(drawing->plan, position)
                                 : NAN;
    map.columns = drawing->columns;
    map.rows = drawing->rows;
    map.values = values;
    map.context = drawing;
    heat_map_draw(page, &map);
}

static const char *drawing_caption(struct arena *arena, const struct drawing *drawing,
                                   const char *cell) {
    struct heddle_shape shape = drawing->shape;
    bool sampled = (uint64_t)drawing->columns * drawing->rows < shape.x * shape.y;
    return arena_format(arena, "%s. A cell for each %s%s%s%s.", plan_shape_text(arena, shape), cell,
                        sampled ? " of a sample" : "", shape.z > 1 ? " where z is 0" : "",
                        drawing->folded ? ", folded into rows" : "");
}

static double block_category(const struct heddle_plan *plan, struct heddle_shape block) {
    double fill = plan_block_fill(plan, block);
    return fill == 1 ? 0 : fill > 0 ? 1 : 2;
}

static void draw_grid(struct page *page, const struct plan_report *report) {
    static const char *const names[] = {"inside", "on the edge", "outside", NULL};
    static const enum tone tones[] = {TONE_ACCENT, TONE_WARNING, TONE_BAD};
    struct drawing drawing = drawing_of(&report->plan, report->plan.grid, MOST_BLOCKS_ACROSS);
    page_card(page, CARD_THIRD, "The grid", drawing_caption(report->arena, &drawing, "block"));
    draw_cells(page, report->arena, &drawing,
               (struct heat_map){.description = "The grid's blocks, by where they lie on the array",
                                 .categories = names,
                                 .tones = tones},
               block_category);
}

static double thread_category(const struct heddle_plan *plan, struct heddle_shape thread) {
    uint32_t warp = heddle_place_of_thread(plan->block, heddle_shape_make(0, 0, 0), thread).warp;
    return warp % 4;
}

static void describe_thread(const void *context, uint32_t column, uint32_t row, struct text *tip) {
    const struct drawing *drawing = context;
    struct heddle_shape thread;
    position_at(drawing, column, row, &thread);
    struct heddle_place place =
        heddle_place_of_thread(drawing->plan->block, heddle_shape_make(0, 0, 0), thread);
    text_format(tip, "thread (%" PRIu64 ", %" PRIu64 "): warp %u, lane %u", thread.x, thread.y,
                place.warp, place.lane);
}

static void draw_block(struct page *page, const struct plan_report *report) {
    static const char *const names[] = {"warps 0, 4, …", "1, 5, …", "2, 6, …", "3, 7, …", NULL};
    static const enum tone tones[] = {TONE_ACCENT, TONE_GOOD, TONE_OTHER, TONE_WARNING};
    struct drawing drawing = drawing_of(&report->plan, report->plan.block, UINT32_MAX);
    page_card(page, CARD_THIRD, "One block's warps",
              drawing_caption(report->arena, &drawing, "thread"));
    draw_cells(page, report->arena, &drawing,
               (struct heat_map){.description = "One block's threads, coloured by warp",
                                 .categories = names,
                                 .tones = tones,
                                 .describe = describe_thread},
               thread_category);
}

static void draw_waves(struct page *page, const struct plan_report *report) {
    const struct heddle_waves *waves = &report->plan.waves;
    uint64_t shown = min_u64(waves->whole, MOST_WAVES), first = waves->whole - shown + 1;
    page_card(page, CARD_THIRD, "Waves",
              shown < waves->whole ? "The last few; all before them are full."
                                   : "A wave is as many blocks as the device holds at once.");
    struct plot plot = {page,
                        "How full each wave is",
                        .x = {"blocks", 0, (double)waves->blocks_per_wave, AXIS_WHOLE, 0},
                        .y = {"waves before the last", -0.5, (double)shown - 0.5, AXIS_WHOLE, 0},
                        .width = 340,
                        .height = 280};
    plot_begin(&plot);
    for (uint64_t wave = first; wave <= waves->whole; wave++) {
        uint64_t blocks = wave < waves->whole ? waves->blocks_per_wave : waves->last_blocks;
        double y = (double)(waves->whole - wave);
        plot_box(&plot, (struct plot_point){0, y - 0.4},
                 (struct plot_point){(double)blocks, y + 0.4},
                 blocks == waves->blocks_per_wave ? TONE_ACCENT : TONE_WARNING,
                 arena_format(report->arena, "wave %" PRIu64 ": %" PRIu64 " blocks", wave, blocks));
    }
    plot_end(&plot);
}

static void draw_curve(struct page *page, const struct plan_report *report, enum plan_curve curve) {
    static const struct {
        uint64_t step, unit;
        const char *unit_name;
    } scales[] = {[CURVE_THREADS] = {HEDDLE_WARP_SIZE, 1, ""},
                  [CURVE_REGISTERS] = {1, 1, ""},
                  [CURVE_SHARED] = {512, 1024, " a block, KB"}};
    struct plan_curve_range range = plan_curve_range(report, curve);
    uint64_t step = scales[curve].step;
    double unit = (double)scales[curve].unit;
    LIST_OF(struct plot_point) points = {0};
    for (uint64_t value = step; value <= range.most; value += step) {
        double occupancy = plan_curve_at(report, curve, value);
        if (points.count && points.items[points.count - 1].y == occupancy)
            points.count--; // the step goes on
        else
            LIST_PUSH(report->arena, &points,
                      (struct plot_point){(double)(value - step) / unit, occupancy});
        LIST_PUSH(report->arena, &points, (struct plot_point){(double)value / unit, occupancy});
    }
    const char *title = arena_format(report->arena, "Occupancy by %s", range.title);
    page_card(page, CARD_THIRD, title, NULL);
    struct plot plot = {
        page,
        title,
        .x = {arena_format(report->arena, "%s%s", range.title, scales[curve].unit_name), 0,
              (double)range.most / unit, AXIS_WHOLE, curve == CURVE_THREADS ? 256 : 0},
        .y = {"occupancy", 0, 1, AXIS_PERCENT, 0.25},
        .width = 340,
        .height = 230};
    plot_begin(&plot);
    plot_line(&plot, points.items, points.count, TONE_ACCENT, false);
    plot_dot(&plot, (struct plot_point){(double)range.now / unit, report->plan.occupancy.fraction},
             TONE_WARNING, NULL, arena_format(report->arena, "this launch: %" PRIu64, range.now));
    plot_end(&plot);
}

static void write_messages(struct page *page, const struct plan_report *report) {
    const struct heddle_validity *validity = &report->plan.validity;
    for (size_t i = 0; i < validity->count; i++)
        page_callout(page, TONE_BAD, "invalid",
                     plan_violation_text(report->arena, &validity->violations[i]),
                     i + 1 == validity->count ? plan_remedy_text(report) : NULL);
    struct plan_rows advice = plan_advice(report);
    FOR_EACH_ITEM (row, &advice.list)
        page_callout(page, strcmp(row->cells[0], "warning") == 0 ? TONE_WARNING : TONE_ACCENT,
                     row->cells[0], row->cells[1], NULL);
}

static void draw_pictures(struct page *page, const struct plan_report *report) {
    for (int curve = 0; curve < CURVE_COUNT; curve++) draw_curve(page, report, curve);
    if (report->sized) draw_grid(page, report);
    draw_block(page, report);
    if (report->sized) draw_waves(page, report);
}

static void write_report(struct page *page, const struct plan_report *report, bool draws) {
    static const char *const limits[] = {"Limit", ">This launch", ">At most", NULL};
    static const char *const resources[] = {"Resource", ">A block takes", ">An SM has",
                                            ">Blocks that fit", NULL};
    const struct heddle_plan *plan = &report->plan;
    if (report->tie) {
        page_section(page, report->kernel.name, plan_kernel_text(report));
        page_callout(page, TONE_ACCENT, "note", plan_tie_text(report), NULL);
        return;
    }
    page_section(page,
                 arena_format(report->arena, "%s%s", report->kernel.name ? report->kernel.name : "",
                              plan_launch_text(report, plan)),
                 plan_kernel_text(report));
    if (report->located) write_facts(page, plan_place_facts(report));
    if (plan->valid) write_facts(page, plan_facts(report));
    write_messages(page, report);
    if (plan->valid && draws) draw_pictures(page, report);
    if (report->chosen && report->ranked) write_ranking(page, report);
    page_card(page, CARD_HALF, plan->valid ? "Within every limit" : "Limits", NULL);
    write_table(page, limits, plan_limit_rows(report), TONE_BAD);
    if (plan->valid) {
        page_card(page, CARD_HALF, "What limits occupancy", NULL);
        write_table(page, resources, plan_resource_rows(report), TONE_WARNING);
    }
    const char *code = plan_code(report);
    if (!code) return;
    page_card(page, CARD_FULL, plan->valid ? "Code to paste" : "Code for the nearest launch", NULL);
    page_write(page, "<pre class=\"scroll\" tabindex=\"0\"><code>%s</code></pre>", code);
}

bool plan_save_page(const struct plan_report *reports, size_t count, const char *subject,
                    const char *path, struct error *error) {
    struct page page;
    page_begin(&page, "plan", subject, plan_device_text(reports));
    for (size_t i = 0; i < count; i++) write_report(&page, &reports[i], i < MOST_DRAWN_KERNELS);
    return page_save(&page, path, error);
}
