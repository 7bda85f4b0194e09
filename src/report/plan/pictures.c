// A plan's pictures in the terminal, two abreast within 80 columns.
#include "report/plan/words.h"

#include <inttypes.h>
#include <string.h>

enum { COLUMNS = 39, ROWS = 10, CELLS_ACROSS = 32, CELLS_DOWN = 8, CURVE_ROWS = 4, MARGIN = 6 };

struct cell {
    char glyph[5]; // one character in UTF-8; empty for a space
    enum style style;
};

struct picture {
    struct cell cells[ROWS][COLUMNS];
};

PRINTF_LIKE(5)
static void put(struct picture *picture, size_t row, size_t column, enum style style,
                const char *format, ...) {
    char text[4 * COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *at = text; *at && row < ROWS && column < COLUMNS; column++) {
        struct cell *cell = &picture->cells[row][column];
        *cell = (struct cell){.glyph = {*at++}, .style = style};
        for (size_t length = 1; (*at & 0xc0) == 0x80; length++) cell->glyph[length] = *at++;
    }
}

static void draw_grid(struct picture *picture, const struct plan_report *report) {
    const struct heddle_plan *plan = &report->plan;
    uint64_t across = min_u64(plan->grid.x, CELLS_ACROSS), down = min_u64(plan->grid.y, CELLS_DOWN);
    put(picture, 0, 0, STYLE_BOLD, "The grid's blocks%s%s",
        across < plan->grid.x || down < plan->grid.y ? ", scaled down" : "",
        plan->grid.z > 1 ? ", z = 0" : "");
    for (uint64_t y = 0; y < down; y++) {
        for (uint64_t x = 0; x < across; x++) {
            double fill =
                plan_block_fill(plan, heddle_shape_make(plan_sampled(x, across, plan->grid.x),
                                                        plan_sampled(y, down, plan->grid.y), 0));
            put(picture, 1 + y, 2 + x, fill == 1 ? STYLE_BLUE : STYLE_YELLOW, "%s",
                fill == 1  ? "■"
                : fill > 0 ? "□"
                           : "·");
        }
    }
    if (plan->threads_past_edge)
        put(picture, 1 + down, 2, STYLE_DIM, "■ inside  □ on the edge  · outside");
}

static void draw_block(struct picture *picture, const struct plan_report *report) {
    static const char names[] = "0123456789abcdefghijklmnopqrstuv";
    static const enum style styles[] = {STYLE_BLUE, STYLE_GREEN, STYLE_MAGENTA, STYLE_CYAN};
    struct heddle_shape block = report->plan.block;
    uint64_t step = divide_up(block.x, CELLS_ACROSS), rows = block.y * block.z;
    uint64_t down = min_u64(rows, CELLS_DOWN);
    put(picture, 0, 0, STYLE_BOLD, "A block's threads, by warp");
    for (uint64_t y = 0; y < down; y++) {
        for (uint64_t x = 0; x < block.x; x += step) {
            uint64_t warp = (y * block.x + x) / HEDDLE_WARP_SIZE;
            put(picture, 1 + y, 2 + x / step, styles[warp % COUNT_OF(styles)], "%c",
                names[warp % (sizeof names - 1)]);
        }
    }
    if (step > 1)
        put(picture, 1 + down, 2, STYLE_DIM, "%" PRIu64 " threads a character%s", step,
            down < rows ? "; more rows" : "");
    else if (down < rows)
        put(picture, 1 + down, 2, STYLE_DIM, "and %" PRIu64 " more rows", rows - down);
}

static void draw_waves(struct picture *picture, const struct plan_report *report) {
    enum { MOST_BARS = 4, BAR_CELLS = 22, BAR_COLUMN = 10 };
    const struct heddle_waves *waves = &report->plan.waves;
    uint64_t bars = min_u64(waves->whole, MOST_BARS);
    put(picture, 0, 0, STYLE_BOLD, "Waves");
    for (uint64_t bar = 0; bar < bars; bar++) {
        bool last = bar == bars - 1;
        if (bar == bars - 2 && waves->whole > bars) {
            put(picture, 1 + bar, BAR_COLUMN, STYLE_DIM, "%" PRIu64 " more, all full",
                waves->whole - bars + 1);
            continue;
        }
        double fill = last ? waves->last_fill : 1;
        put(picture, 1 + bar, 2, STYLE_PLAIN, "%s",
            last && bar > 0 ? "last" : arena_format(report->arena, "wave %" PRIu64, bar + 1));
        for (size_t x = 0; x < BAR_CELLS; x++) {
            bool filled = (double)x < fill * BAR_CELLS;
            put(picture, 1 + bar, BAR_COLUMN + x, filled ? STYLE_BLUE : STYLE_DIM, "%s",
                filled ? "■" : "·");
        }
        put(picture, 1 + bar, BAR_COLUMN + BAR_CELLS, STYLE_PLAIN, "%4.0f%%", 100 * fill);
    }
}

static void draw_curve(struct picture *picture, const struct plan_report *report,
                       enum plan_curve curve) {
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct plan_curve_range range = plan_curve_range(report, curve);
    uint64_t step = divide_up(range.most, CELLS_ACROSS);
    uint64_t current = (max_u64(range.now, 1) - 1) / step;
    put(picture, 0, 0, STYLE_BOLD, "Occupancy by %s", range.title);
    put(picture, 1, 1, STYLE_DIM, "100%%");
    put(picture, CURVE_ROWS, 3, STYLE_DIM, "0%%");
    for (uint64_t x = 0; x < CELLS_ACROSS; x++) {
        uint64_t value = x == current ? range.now : min_u64((x + 1) * step, range.most);
        uint64_t height = (uint64_t)(plan_curve_at(report, curve, value) * 8 * CURVE_ROWS + 0.5);
        for (size_t row = CURVE_ROWS; row > 0; row--, height -= min_u64(height, 8))
            put(picture, row, MARGIN + x, x == current ? STYLE_YELLOW : STYLE_BLUE, "%s",
                eighths[min_u64(height, 8)]);
    }
    const char *most = curve == CURVE_SHARED
                           ? arena_format(report->arena, "%" PRIu64 " KB", range.most / 1024)
                           : arena_format(report->arena, "%" PRIu64, range.most);
    const char *now = arena_format(report->arena, "%" PRIu64, range.now);
    if (current + 2 * strlen(most) + 4 < CELLS_ACROSS)
        put(picture, CURVE_ROWS + 1, MARGIN + CELLS_ACROSS - strlen(most), STYLE_DIM, "%s", most);
    if (current < CELLS_ACROSS / 2)
        put(picture, CURVE_ROWS + 1, MARGIN + current, STYLE_YELLOW, "^ %s", now);
    else
        put(picture, CURVE_ROWS + 1, MARGIN + current - strlen(now) - 1, STYLE_YELLOW, "%s ^", now);
}

static size_t used_columns(const struct cell *row) {
    size_t count = COLUMNS;
    while (count > 0 && (!row[count - 1].glyph[0] || row[count - 1].glyph[0] == ' ')) count--;
    return count;
}

// A run of cells of one style shares one escape sequence.
static void print_cells(struct terminal *terminal, const struct cell *cells, size_t count) {
    for (size_t i = 0; i < count;) {
        char run[4 * COLUMNS + 1], *end = run;
        enum style style = cells[i].style;
        for (; i < count && cells[i].style == style; i++)
            end = stpcpy(end, cells[i].glyph[0] ? cells[i].glyph : " ");
        terminal_styled(terminal, style, "%s", run);
    }
}

static void print_pair(struct terminal *terminal, const struct picture *left,
                       const struct picture *right) {
    size_t rows = ROWS;
    while (rows > 0 && !used_columns(left->cells[rows - 1]) &&
           !used_columns(right->cells[rows - 1]))
        rows--;
    terminal_print(terminal, "\n");
    for (size_t row = 0; row < rows; row++) {
        size_t on_right = used_columns(right->cells[row]);
        size_t on_left = on_right ? COLUMNS : used_columns(left->cells[row]);
        print_cells(terminal, left->cells[row], on_left);
        if (on_right) terminal_print(terminal, "  ");
        print_cells(terminal, right->cells[row], on_right);
        terminal_print(terminal, "\n");
    }
}

void plan_print_pictures(struct terminal *terminal, const struct plan_report *report) {
    struct picture *pictures = ARENA_NEW(report->arena, struct picture, 3 + CURVE_COUNT);
    size_t count = 0;
    if (report->sized) draw_grid(&pictures[count++], report);
    draw_block(&pictures[count++], report);
    if (report->sized) draw_waves(&pictures[count++], report);
    for (int curve = 0; curve < CURVE_COUNT; curve++) draw_curve(&pictures[count++], report, curve);
    for (size_t i = 0; i < count; i += 2) print_pair(terminal, &pictures[i], &pictures[i + 1]);
}
