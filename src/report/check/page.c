// The report as a page: each finding with its source lines and, where it has one, its map.
#include "report/check/report.h"
#include "report/html/heat_map.h"
#include "report/html/listing.h"
#include "report/source.h"
#include "support/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_LINES = 2, MAP_COLUMNS = 64, WIDE_MAP_COLUMNS = 128 };

static const char cell_letters[] = "nom";
static const char *const cell_names[] = {"never written", "written once", "written many times",
                                         NULL};
static const enum tone cell_tones[] = {TONE_BAD, TONE_GOOD, TONE_ACCENT};

struct element_map {
    const struct check_coverage *coverage;
    size_t cells;
    uint32_t columns;
};

static enum tone tone_of(const struct diagnostic *diagnostic) {
    return diagnostic->severity == SEVERITY_ERROR ? TONE_BAD : TONE_WARNING;
}

static size_t state_of(char letter) {
    return strcspn(cell_letters, (char[]){letter, '\0'}) % strlen(cell_letters);
}

static void describe_cell(const void *context, uint32_t column, uint32_t row, struct text *tip) {
    const struct element_map *map = context;
    const struct check_coverage *coverage = map->coverage;
    size_t cell = (size_t)row * map->columns + column;
    if (cell >= map->cells) return;
    uint64_t first = cell * coverage->share;
    uint64_t last = min_u64(first + coverage->share, coverage->elements) - 1;
    text_format(tip, "element%s %" PRIu64, first == last ? "" : "s", coverage->first + first);
    if (first != last) text_format(tip, " to %" PRIu64, coverage->first + last);
    text_format(tip, ": %s", cell_names[state_of(coverage->cells[cell])]);
}

static void draw_map(struct page *page, struct arena *arena,
                     const struct check_coverage *coverage) {
    struct element_map map = {coverage, strlen(coverage->cells), MAP_COLUMNS};
    if (map.cells > MAP_COLUMNS * MAP_COLUMNS / 4) map.columns = WIDE_MAP_COLUMNS;
    uint32_t rows = (uint32_t)divide_up(map.cells, map.columns);
    double *values = ARENA_NEW(arena, double, (size_t)rows *map.columns);
    for (size_t i = 0; i < (size_t)rows * map.columns; i++)
        values[i] = i < map.cells ? (double)state_of(coverage->cells[i]) : NAN;
    const char *caption = arena_format(
        arena, "%s of %s: %s never written, %s written many times. A cell is %s, in reading order.",
        units_of(coverage->elements, "element").text, units_of(coverage->element_size, "byte").text,
        units_count(coverage->never).text, units_count(coverage->many).text,
        units_of(coverage->share, "element").text);
    page_card(page, CARD_FULL, "Which elements were written", caption);
    heat_map_draw(page, &(struct heat_map){.description = caption,
                                           .columns = map.columns,
                                           .rows = rows,
                                           .values = values,
                                           .categories = cell_names,
                                           .tones = cell_tones,
                                           .describe = describe_cell,
                                           .context = &map});
}

static int by_line(const void *left, const void *right) {
    uint32_t a = ((const struct listing_mark *)left)->line;
    uint32_t b = ((const struct listing_mark *)right)->line;
    return (a > b) - (a < b);
}

// Lists the file of the location `leader`, and takes that file's locations out of `unlisted`.
static void draw_file(struct page *page, struct arena *arena, const struct diagnostic *diagnostic,
                      size_t leader, unsigned *unlisted) {
    const char *file = diagnostic->locations[leader].file;
    struct listing_mark marks[DIAGNOSTIC_MAX_LOCATIONS];
    size_t count = 0;
    for (size_t i = leader; i < DIAGNOSTIC_MAX_LOCATIONS; i++) {
        const struct location *location = &diagnostic->locations[i];
        if (!location_has_line(location) || strcmp(location->file, file) != 0) continue;
        *unlisted &= ~(1u << i);
        struct listing_mark *mark = marks;
        while (mark < marks + count && mark->line != location->line) mark++;
        if (mark == marks + count)
            marks[count++] =
                (struct listing_mark){location->line, i ? TONE_ACCENT : tone_of(diagnostic),
                                      i ? 0.4 : 1, location->note, 0};
        else if (location->note)
            mark->note = mark->note ? arena_format(arena, "%s; %s", mark->note, location->note)
                                    : location->note;
    }
    qsort(marks, count, sizeof *marks, by_line);
    page_card(page, CARD_FULL, "Source", NULL);
    listing_draw(page, file, marks, count, CONTEXT_LINES);
}

static void draw_finding(struct page *page, struct arena *arena,
                         const struct check_finding *finding) {
    const struct diagnostic *diagnostic = &finding->diagnostic;
    const struct location *first = &diagnostic->locations[0];
    const char *place =
        location_has_line(first)
            ? arena_format(arena, "%s:%u", source_display_path(first->file), first->line)
            : "no line information";
    page_section(page, diagnostic->kind,
                 arena_format(arena, "%s, %s", place, units_of(diagnostic->count, "time").text));
    page_callout(page, tone_of(diagnostic), severity_name(diagnostic->severity),
                 diagnostic->message, diagnostic->help);
    for (size_t i = 0; i < DIAGNOSTIC_MAX_NOTES; i++)
        if (diagnostic->notes[i])
            page_callout(page, TONE_FAINT, "note", diagnostic->notes[i], NULL);
    if (finding->coverage.cells) draw_map(page, arena, &finding->coverage);
    unsigned unlisted = ~0u;
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        if (unlisted >> i & 1 && location_has_line(&diagnostic->locations[i]))
            draw_file(page, arena, diagnostic, i, &unlisted);
}

static void draw_totals(struct page *page, struct check_report *report) {
    page_section(page, "Summary", NULL);
    page_stat(page, "Errors", report->errors ? TONE_BAD : TONE_GOOD, NULL, "%s",
              units_count(report->errors).text);
    const char *suppressed =
        arena_format(&report->arena, "%s suppressed", units_of(report->suppressed, "finding").text);
    page_stat(page, "Warnings", report->warnings ? TONE_WARNING : TONE_PLAIN,
              report->suppressed ? suppressed : NULL, "%s", units_count(report->warnings).text);
    const char *skipped =
        arena_format(&report->arena, "%s not checked", units_count(report->skipped_launches).text);
    page_stat(page, "Launches", TONE_PLAIN, report->skipped_launches ? skipped : NULL, "%s",
              units_count(report->launches).text);
    page_stat(page, "Processes", TONE_PLAIN, NULL, "%s", units_count(report->processes).text);
    if (report->incomplete)
        page_callout(page, TONE_BAD, "incomplete", "The run failed or was stopped before its end.",
                     "The terminal's output says why.");
    else if (!report->errors && !report->warnings && report->launches > report->skipped_launches)
        page_callout(page, TONE_GOOD, "clean", "Heddle found no mistake in this run.", NULL);
}

bool check_report_save_page(struct check_report *report, const char *path, struct error *error) {
    struct page page;
    page_begin(&page, "check", report->subject,
               arena_format(&report->arena, "checked on the CPU as the %s", report->device_title));
    draw_totals(&page, report);
    FOR_EACH_ITEM (finding, &report->findings)
        if (!(*finding)->suppressed) draw_finding(&page, &report->arena, *finding);
    return page_save(&page, path, error);
}
