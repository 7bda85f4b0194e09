// tune's report for a terminal.
#include "report/tune/conclusion.h"
#include "report/tune/tune.h"
#include "support/demangle.h"
#include "support/utf8.h"

#include <inttypes.h>
#include <string.h>

// Cheaper groups get a line or two each, and beyond these none.
enum { MAX_IN_FULL = 8, MAX_SHOWN = 40 };

struct printer {
    struct terminal *terminal;
    struct arena arena;
    const struct trials *trials;
    const struct trial *trial;
};

static void print_column(struct terminal *terminal, enum style style, const char *text, int width) {
    terminal_styled(terminal, style, "%s%*s  ", text, utf8_padding(text, width), "");
}

static void print_heading(struct printer *printer, const struct conclusion *conclusion) {
    const struct tune_result *result = conclusion->result;
    const struct launch_shape *shape = &conclusion->original->shape;
    struct terminal *terminal = printer->terminal;
    terminal_styled(terminal, STYLE_BOLD, "\n%s<<<%s, %s>>>",
                    demangle_brief(&printer->arena, result->summary.kernel),
                    units_shape(shape->grid).text, units_shape(shape->block).text);
    terminal_print(terminal, ": %s", units_of(result->count, "launch").text);
    double time_us = result_original_us(result);
    if (time_us > 0)
        terminal_print(terminal, ", %s, %.0f%% of the kernels' time",
                       units_microseconds(time_us).text,
                       100 * time_us / trial_original_us(printer->trial));
    terminal_styled(terminal, conclusion->improved ? STYLE_GREEN : STYLE_PLAIN, "\n  %s",
                    conclusion->verdict);
    if (conclusion->reason)
        terminal_print(terminal, "%s%s", conclusion->timed > 1 ? "\n  " : ": ", conclusion->reason);
    terminal_print(terminal, "\n");
    if (conclusion->rewriting) terminal_print(terminal, "  %s\n", conclusion->rewriting);
    if (conclusion->help) terminal_print(terminal, "  help: %s\n", conclusion->help);
}

static void print_candidates(struct printer *printer, const struct conclusion *conclusion) {
    struct terminal *terminal = printer->terminal;
    terminal_styled(terminal, STYLE_DIM, "\n  %-11s%-16s%-11s%-19s%s\n", "", "grid", "block",
                    printer->trials->measured ? "median time" : "estimate", "bandwidth");
    for (size_t i = 0; i < conclusion->shown_count; i++) {
        const struct candidate *candidate = conclusion->shown[i].candidate;
        const char *bandwidth =
            conclusion_bandwidth(&printer->arena, printer->trial, conclusion, candidate);
        enum style style =
            conclusion->improved && candidate == conclusion->best ? STYLE_GREEN : STYLE_PLAIN;
        terminal_print(terminal, "  ");
        print_column(terminal, style, conclusion->shown[i].role, 9);
        print_column(terminal, style, units_shape(candidate->shape.grid).text, 14);
        print_column(terminal, style, units_shape(candidate->shape.block).text, 9);
        print_column(terminal, style, conclusion_time(&printer->arena, candidate), 17);
        terminal_styled(terminal, style, "%s\n", bandwidth ? bandwidth : "");
    }
    if (conclusion->check) terminal_styled(terminal, STYLE_DIM, "  %s\n", conclusion->check);
}

static void print_edit(struct terminal *terminal, const struct conclusion *conclusion) {
    const struct launch_edit *edit = &conclusion->edit;
    const char *file = conclusion->result->place.file;
    const char *scope = edit->any_size ? "" : " (the grid is for this size)";
    terminal_print(terminal, "\n  ");
    if (file)
        terminal_styled(terminal, STYLE_BOLD, "%s:%u: ", source_display_path(file), edit->line);
    if (!edit->old_text) {
        terminal_print(terminal, "launch it with %s%s\n", edit->new_text, scope);
        if (!file) terminal_print(terminal, "  help: build with -g to see the line to change\n");
        return;
    }
    size_t indent = strspn(edit->old_text, " \t");
    terminal_print(terminal, "change this line%s\n", scope);
    terminal_styled(terminal, STYLE_RED, "  - %s\n", edit->old_text + indent);
    terminal_styled(terminal, STYLE_GREEN, "  + %s\n", edit->new_text + indent);
}

static void print_rewrites(struct terminal *terminal, const struct conclusion *conclusion) {
    terminal_styled(terminal, STYLE_DIM,
                    "\n  each rewrite, and how many times as long the kernel takes without it\n");
    FOR_EACH_ITEM (rewrite, &conclusion->rewrites) terminal_print(terminal, "    %s\n", *rewrite);
}

static void print_cell(struct terminal *terminal, const struct conclusion *conclusion,
                       const struct candidate *cell) {
    double ratio = cell->time_us / conclusion->map.fastest_us;
    enum style style = ratio < 1.05   ? STYLE_GREEN
                       : ratio < 1.25 ? STYLE_CYAN
                       : ratio < 2    ? STYLE_YELLOW
                                      : STYLE_RED;
    const char *mark = cell == conclusion->best ? "*" : cell == conclusion->original ? "o" : " ";
    terminal_styled(terminal, style, "%5.*f%s",
                    ratio < 9.995   ? 2
                    : ratio < 99.95 ? 1
                                    : 0,
                    ratio, mark);
}

static void print_map(struct terminal *terminal, const struct conclusion *conclusion) {
    const struct shape_map *map = &conclusion->map;
    terminal_styled(terminal, STYLE_DIM,
                    "\n  time against the fastest; %s across%s%s%s (* best, o original)\n      ",
                    map->column_title, map->row_title ? ", " : "",
                    map->row_title ? map->row_title : "", map->row_title ? " down" : "");
    for (size_t column = 0; column < map->column_count; column++)
        terminal_styled(terminal, STYLE_DIM, "%6" PRIu64, map->columns[column]);
    for (size_t row = 0; row < map->row_count; row++) {
        terminal_styled(terminal, STYLE_DIM, "\n%6.0" PRIu64 " ", map->rows[row]);
        size_t written = 0;
        for (size_t column = 0; column < map->column_count; column++) {
            if (!map->cells[row][column]) continue;
            terminal_print(terminal, "%*s", 6 * (int)(column - written), "");
            print_cell(terminal, conclusion, map->cells[row][column]);
            written = column + 1;
        }
    }
    terminal_print(terminal, "\n");
}

static void print_launches(struct printer *printer) {
    const struct tune_results *results = &printer->trial->results;
    for (size_t i = 0; i < min_u64(results->launches.count, MAX_SHOWN); i++) {
        struct conclusion conclusion =
            conclusion_of(&printer->arena, printer->trials, &results->launches.items[i]);
        print_heading(printer, &conclusion);
        if (i < MAX_IN_FULL && conclusion.timed > 1) print_candidates(printer, &conclusion);
        if (conclusion.improved)
            (conclusion.rewrites.count ? print_rewrites : print_edit)(printer->terminal,
                                                                      &conclusion);
        if (i < MAX_IN_FULL && conclusion.map.row_count > 0 && !conclusion.rewrites.count)
            print_map(printer->terminal, &conclusion);
    }
    if (results->launches.count > MAX_SHOWN)
        terminal_print(printer->terminal, "\n--json and --html have the other %zu\n",
                       results->launches.count - MAX_SHOWN);
}

static void print_sweep(struct printer *printer) {
    struct terminal *terminal = printer->terminal;
    int width = 0;
    FOR_EACH_ITEM (trial, printer->trials)
        width = (int)max_u64(width, strlen(trial_name(&printer->arena, trial)));
    terminal_styled(terminal, STYLE_DIM, "\n  %*s  %-12s%s\n", width, "", "kernels", "best shapes");
    FOR_EACH_ITEM (trial, printer->trials) {
        enum style style = trial == printer->trial ? STYLE_GREEN : STYLE_PLAIN;
        terminal_print(terminal, "  ");
        print_column(terminal, style, trial_name(&printer->arena, trial), width);
        if (trial->status != TRIAL_OK) {
            terminal_styled(terminal, STYLE_RED, "%s\n", trial_status_text(&printer->arena, trial));
            continue;
        }
        print_column(terminal, style, units_microseconds(trial_original_us(trial)).text, 10);
        print_column(terminal, style, units_microseconds(trial_best_us(trial)).text, 11);
        terminal_styled(terminal, style, "%s\n",
                        trial_standing(&printer->arena, printer->trials, trial));
    }
}

void tune_print(struct terminal *terminal, const struct trials *trials) {
    struct printer printer = {terminal, {0}, trials, trials_fastest(trials)};
    const struct trial *trial = printer.trial;
    bool sweeps = trials->items[0].defines.count > 0;
    if (trials_are_blank(trials)) return;
    terminal_styled(terminal, STYLE_BOLD, "heddle tune: ");
    terminal_print(terminal, "%s\n", trials_basis(&printer.arena, trials));
    if (sweeps) print_sweep(&printer);
    if (trial) {
        print_launches(&printer);
        terminal_styled(terminal, STYLE_BOLD,
                        "\n%s%s: ", sweeps ? trial_name(&printer.arena, trial) : "whole program",
                        trials->measured ? "" : ", estimated");
        terminal_print(terminal, "%s\n", trial_saving(&printer.arena, trial));
        if (trial->status != TRIAL_OK)
            terminal_print(terminal, "this run is incomplete: %s\n",
                           trial_status_text(&printer.arena, trial));
    }
    arena_release(&printer.arena);
}
