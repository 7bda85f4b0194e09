// tune's report as an HTML page.
#include "report/html/page.h"
#include "report/tune/conclusion.h"
#include "report/tune/tune.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct writer {
    struct page page;
    struct arena arena;
    const struct trials *trials;
    const struct trial *trial;
};

enum { CELL_WIDTH = 46, CELL_HEIGHT = 26, MAP_LEFT = 64, MAP_TOP = 40, SHADES = 8 };

// The colour fades as the time grows to four times the fastest.
static void write_cell(struct page *page, const struct conclusion *conclusion, size_t row,
                       size_t column) {
    const struct candidate *cell = conclusion->map.cells[row][column];
    double ratio = cell->time_us / conclusion->map.fastest_us;
    int shade = (int)lround((SHADES - 1) * (1 - sqrt(fmin(log2(ratio) / 2, 1))));
    size_t x = MAP_LEFT + column * CELL_WIDTH, y = MAP_TOP + row * CELL_HEIGHT;
    page_write(page, "<g><title>blocks of %s in a grid of %s: %s</title>",
               units_shape(cell->shape.block).text, units_shape(cell->shape.grid).text,
               units_microseconds(cell->time_us).text);
    page_write(page,
               "<rect class=\"fill shade%d\" x=\"%zu\" y=\"%zu\" width=\"%d\" height=\"%d\"/>",
               shade, x, y, CELL_WIDTH - 3, CELL_HEIGHT - 3);
    if (cell == conclusion->best || cell == conclusion->original)
        page_write(page, "<rect class=\"line %s\" x=\"%zu\" y=\"%zu\" width=\"%d\" height=\"%d\"/>",
                   cell == conclusion->best ? "good" : "warning", x - 1, y - 1, CELL_WIDTH - 1,
                   CELL_HEIGHT - 1);
    page_write(page,
               "<text style=\"fill:var(--%s)\" x=\"%zu\" y=\"%zu\" text-anchor=\"middle\">%.*f"
               "</text></g>\n",
               shade > 4 ? "card" : "ink", x + CELL_WIDTH / 2 - 1, y + 16, ratio < 10 ? 2 : 1,
               ratio);
}

static void write_map(struct page *page, const struct conclusion *conclusion) {
    const struct shape_map *map = &conclusion->map;
    size_t width = MAP_LEFT + map->column_count * CELL_WIDTH;
    size_t height = MAP_TOP + map->row_count * CELL_HEIGHT;
    page_card(page, CARD_HALF, "Every shape",
              "Time against the fastest. Stronger colour is faster.");
    page_write(page,
               "<svg class=\"map\" viewBox=\"0 0 %zu %zu\" style=\"max-width:%zupx\" role=\"img\" "
               "aria-label=\"Heat map of the shapes' times\">"
               "<text x=\"%zu\" y=\"12\" text-anchor=\"middle\">%s</text>\n",
               width, height, width * 5 / 4, (MAP_LEFT + width) / 2, map->column_title);
    if (map->row_title)
        page_write(
            page,
            "<text transform=\"translate(12 %zu) rotate(-90)\" text-anchor=\"middle\">%s</text>",
            (MAP_TOP + height) / 2, map->row_title);
    for (size_t column = 0; column < map->column_count; column++)
        page_write(page, "<text x=\"%zu\" y=\"%d\" text-anchor=\"middle\">%" PRIu64 "</text>",
                   MAP_LEFT + column * CELL_WIDTH + CELL_WIDTH / 2, MAP_TOP - 7,
                   map->columns[column]);
    for (size_t row = 0; row < map->row_count; row++) {
        if (map->row_title)
            page_write(page, "<text x=\"%d\" y=\"%zu\" text-anchor=\"end\">%" PRIu64 "</text>",
                       MAP_LEFT - 8, MAP_TOP + row * CELL_HEIGHT + 16, map->rows[row]);
        for (size_t column = 0; column < map->column_count; column++)
            if (map->cells[row][column]) write_cell(page, conclusion, row, column);
    }
    page_write(page, "</svg>\n");
    page_legend(page, (const char *[]){"best", conclusion->improved ? "original" : NULL, NULL},
                (enum tone[]){TONE_GOOD, TONE_WARNING});
}

static void write_edit(struct page *page, const struct conclusion *conclusion) {
    const struct launch_edit *edit = &conclusion->edit;
    const char *file = conclusion->result->place.file;
    page_write(page, "<div class=\"listing\"><div class=\"file\">%s%s</div>",
               file ? source_display_path(file) : "Launch it with",
               edit->any_size ? "" : " (the grid is for this size)");
    const char *lines[] = {edit->old_text, edit->new_text};
    for (unsigned i = 0; i < 2; i++)
        if (lines[i])
            page_write(page,
                       "<div class=\"marked %s\" style=\"--shade:.5\"><span class=\"number\">%.0u "
                       "%s</span><code>%s</code></div>",
                       i ? "good" : "bad", edit->line, i ? "+" : "−",
                       lines[i] + strspn(lines[i], " \t"));
    page_write(page, "</div>\n");
}

static void write_candidates(struct writer *writer, const struct conclusion *conclusion) {
    static const char *const headings[] = {"", "Grid", "Block", ">Time", ">Bandwidth", NULL};
    struct page *page = &writer->page;
    page_card(page, CARD_HALF, writer->trials->measured ? "Measured" : "Estimated",
              conclusion->check);
    page_table(page, headings);
    for (size_t i = 0; i < conclusion->shown_count; i++) {
        const struct candidate *candidate = conclusion->shown[i].candidate;
        const char *bandwidth =
            conclusion_bandwidth(&writer->arena, writer->trial, conclusion, candidate);
        page_row(page,
                 conclusion->improved && candidate == conclusion->best ? TONE_GOOD : TONE_PLAIN);
        page_cell(page, "%s", conclusion->shown[i].role);
        page_cell(page, "%s", units_shape(candidate->shape.grid).text);
        page_cell(page, "%s", units_shape(candidate->shape.block).text);
        page_cell(page, "%s", conclusion_time(&writer->arena, candidate));
        page_cell(page, "%s", bandwidth ? bandwidth : "");
    }
    page_table_end(page);
    if (conclusion->improved && !conclusion->rewrites.count) write_edit(page, conclusion);
    if (!conclusion->rewrites.count) return;
    page_table(page,
               (const char *const[]){
                   "Each rewrite, and how many times as long the kernel takes without it", NULL});
    FOR_EACH_ITEM (rewrite, &conclusion->rewrites) {
        page_row(page, TONE_PLAIN);
        page_cell(page, "%s", *rewrite);
    }
    page_table_end(page);
}

static void write_launch(struct writer *writer, const struct tune_result *result) {
    struct page *page = &writer->page;
    struct conclusion conclusion = conclusion_of(&writer->arena, writer->trials, result);
    const struct launch_shape *shape = &conclusion.original->shape;
    page_section(page, result->summary.kernel,
                 arena_format(&writer->arena, "<<<%s, %s>>>, %s", units_shape(shape->grid).text,
                              units_shape(shape->block).text,
                              units_of(result->count, "launch").text));
    page_callout(page, conclusion.improved ? TONE_GOOD : TONE_ACCENT,
                 conclusion.improved ? "change" : "keep",
                 conclusion.reason
                     ? arena_format(&writer->arena, "%s: %s", conclusion.verdict, conclusion.reason)
                     : conclusion.verdict,
                 conclusion.help);
    if (conclusion.rewriting) page_callout(page, TONE_ACCENT, "note", conclusion.rewriting, NULL);
    if (conclusion.shown_count > 0) write_candidates(writer, &conclusion);
    if (conclusion.map.row_count > 0) write_map(page, &conclusion);
}

static void write_sweep(struct writer *writer) {
    static const char *const headings[] = {"Build", ">Kernels", ">In their best shapes", "", NULL};
    struct page *page = &writer->page;
    page_card(page, CARD_FULL, "The sweep", NULL);
    page_table(page, headings);
    FOR_EACH_ITEM (trial, writer->trials) {
        bool ran = trial->status == TRIAL_OK;
        page_row(page, !ran ? TONE_BAD : trial == writer->trial ? TONE_GOOD : TONE_PLAIN);
        page_cell(page, "%s", trial_name(&writer->arena, trial));
        page_cell(page, "%s", ran ? units_microseconds(trial_original_us(trial)).text : "");
        page_cell(page, "%s", ran ? units_microseconds(trial_best_us(trial)).text : "");
        page_cell(page, "%s",
                  ran ? trial_standing(&writer->arena, writer->trials, trial)
                      : trial_status_text(&writer->arena, trial));
    }
    page_table_end(page);
}

static void write_totals(struct writer *writer) {
    struct page *page = &writer->page;
    const struct trial *trial = writer->trial;
    double before = trial_original_us(trial), after = trial_best_us(trial);
    const char *basis = writer->trials->measured ? "measured" : "estimated";
    if (trial->status != TRIAL_OK)
        page_callout(page, TONE_BAD, "incomplete", trial_status_text(&writer->arena, trial), NULL);
    if (before == 0) return;
    page_stat(page, "As launched", TONE_PLAIN, basis, "%s", units_microseconds(before).text);
    page_stat(page, "In the best shapes", TONE_PLAIN, basis, "%s", units_microseconds(after).text);
    page_stat(page, "Saved", after < before ? TONE_GOOD : TONE_PLAIN, "of the kernels' time",
              "%.0f%%", 100 * (before - after) / before);
}

bool tune_save_page(const struct trials *trials, const char *path, struct error *error) {
    struct writer writer = {.trials = trials, .trial = trials_fastest(trials)};
    page_begin(&writer.page, "tune", trials->subject, trials_basis(&writer.arena, trials));
    page_section(&writer.page, "Whole program", NULL);
    if (writer.trial) write_totals(&writer);
    if (trials->items[0].defines.count > 0) write_sweep(&writer);
    if (writer.trial)
        FOR_EACH_ITEM (result, &writer.trial->results.launches) write_launch(&writer, result);
    arena_release(&writer.arena);
    return page_save(&writer.page, path, error);
}
