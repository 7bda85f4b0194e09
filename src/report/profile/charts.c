// The charts of a launch as a whole: its grid, waves, occupancy and roofline.
#include "report/html/heat_map.h"
#include "report/html/plot.h"
#include "report/profile/pictures.h"

#include <math.h>

enum { FOLDED_COLUMNS = 64, MOST_ROWS = 64 };

void draw_grid(struct page *page, struct arena *arena, const struct launch_profile *profile) {
    const struct work_map *work = &profile->map;
    size_t cells = work->columns * work->rows;
    bool folded = work->rows == 1 && work->columns > FOLDED_COLUMNS / 2;
    uint32_t columns = work->columns;
    if (folded) columns = work->columns > 256 ? FOLDED_COLUMNS : FOLDED_COLUMNS / 2;
    struct heat_map map = {.description =
                               "The grid of blocks, shaded by the instructions that each runs",
                           .columns = columns,
                           .rows = (uint32_t)divide_up(cells, columns),
                           .low_name = "0"};
    double *values = ARENA_NEW(arena, double, map.columns *map.rows), least = INFINITY;
    for (size_t i = 0; i < map.columns * map.rows; i++) {
        values[i] =
            i < cells && work->blocks[i] ? (double)work->instructions[i] / work->blocks[i] : NAN;
        map.high = fmax(map.high, values[i]);
        least = fmin(least, values[i]);
    }
    map.values = values;
    map.high_name = arena_format(arena, "%s instructions a block", units_brief(map.high).text);

    uint64_t blocks = extent_count(profile->grid);
    const char *spread =
        least >= map.high
            ? "Every block does the same work."
            : arena_format(arena, "The lightest runs %.0f%% of the instructions of the heaviest.",
                           100 * least / map.high);
    page_card(page, CARD_HALF, "Work across the grid",
              arena_format(arena, "%s blocks%s%s. %s", units_shape(profile->grid).text,
                           folded                 ? ", in reading order"
                           : profile->grid[2] > 1 ? ", layer beneath layer"
                                                  : "",
                           cells < blocks ? arena_format(arena, ", about %s a cell",
                                                         units_average(blocks, cells).text)
                                          : "",
                           spread));
    heat_map_draw(page, &map);
}

// Blocks are dealt to the SMs in turn, so some get one more than the rest.
static void draw_last_wave(const struct plot *plot, const struct assessment *assessment) {
    const struct heddle_waves *waves = &assessment->waves;
    uint32_t sm_count = assessment->device->sm_count;
    uint64_t each = waves->last_blocks / sm_count;
    double bottom = (double)waves->whole - 1, block = 1.0 / assessment->occupancy.blocks_per_sm;
    double luckier = (double)(waves->last_blocks % sm_count);
    plot_box(plot, (struct plot_point){0, bottom}, (struct plot_point){sm_count, bottom + 1},
             TONE_FAINT, NULL);
    plot_box(plot, (struct plot_point){0, bottom},
             (struct plot_point){luckier, bottom + (each + 1) * block}, TONE_OTHER,
             units_of(each + 1, "block").text);
    plot_box(plot, (struct plot_point){0, bottom},
             (struct plot_point){sm_count, bottom + each * block}, TONE_OTHER,
             units_of(each, "block").text);
}

// Cuts the waves into a cell for each SM and block, where there is room to see them.
static void draw_cells(const struct plot *plot, const struct assessment *assessment) {
    uint32_t sm_count = assessment->device->sm_count;
    uint64_t slots = assessment->occupancy.blocks_per_sm, waves = assessment->waves.whole;
    if (waves * slots > MOST_ROWS) slots = waves <= MOST_ROWS;
    for (uint64_t row = 1; row < waves * slots; row++)
        plot_cut(plot, (struct plot_point){0, (double)row / slots},
                 (struct plot_point){sm_count, (double)row / slots});
    for (uint32_t sm = 1; sm < sm_count; sm++)
        plot_cut(plot, (struct plot_point){sm, 0}, (struct plot_point){sm, (double)waves});
}

void draw_waves(struct page *page, struct arena *arena, const struct assessment *assessment) {
    const struct heddle_waves *waves = &assessment->waves;
    uint32_t sm_count = assessment->device->sm_count;
    if (!waves->whole) return;
    page_card(page, CARD_HALF, "Waves across the SMs",
              arena_format(arena, "%u SMs hold %s each. The last wave is %.0f%% full.", sm_count,
                           units_of(assessment->occupancy.blocks_per_sm, "block").text,
                           100 * waves->last_fill));
    struct plot plot = {.page = page,
                        .description = "Each wave of blocks across the SMs",
                        .x = {"SM", 0, sm_count, AXIS_WHOLE, 0},
                        .y = {"wave", 0, (double)waves->whole, AXIS_WHOLE, 0}};
    plot_begin(&plot);
    plot_box(&plot, (struct plot_point){0, 0}, (struct plot_point){sm_count, waves->whole - 1.0},
             TONE_ACCENT, NULL);
    draw_last_wave(&plot, assessment);
    draw_cells(&plot, assessment);
    plot_end(&plot);
    page_legend(page, (const char *[]){"full waves", "the last wave", "room unused", NULL},
                (enum tone[]){TONE_ACCENT, TONE_OTHER, TONE_FAINT});
}

void draw_occupancy(struct page *page, struct arena *arena, const struct assessment *assessment) {
    const struct kernel_resources *resources = &assessment->profile->resources;
    uint32_t most = assessment->device->limits.threads_per_block;
    page_card(page, CARD_HALF, "Occupancy by block size",
              arena_format(arena, "With %s.", describe_resources(arena, resources)));
    struct plot plot = {.page = page,
                        .description = "Occupancy at each block size",
                        .x = {"threads in a block", 0, most, AXIS_WHOLE, 128},
                        .y = {"occupancy", 0, 1, AXIS_PERCENT, 0.25}};
    size_t count = most / WARP_SIZE;
    struct plot_point *points = ARENA_NEW(arena, struct plot_point, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t threads = (i + 1) * WARP_SIZE;
        points[i] = (struct plot_point){
            (double)threads,
            heddle_occupancy_of(assessment->device, &resources->kernel, threads).fraction};
    }
    plot_begin(&plot);
    plot_line(&plot, points, count, TONE_ACCENT, false);
    plot_dot(&plot,
             (struct plot_point){(double)assessment->block_threads, assessment->occupancy.fraction},
             TONE_OTHER, "this launch", NULL);
    plot_end(&plot);
}

void draw_roofline(struct page *page, struct arena *arena, const struct reviewed_launch *launch) {
    const struct roofline *roofline = &launch->assessment.roofline;
    double bandwidth = launch->assessment.device->bandwidth / 1e9, peak = roofline->peak / 1e9;
    page_card(page, CARD_HALF, "Roofline",
              arena_format(arena, "This launch: %s.", describe_roofline(arena, launch)));
    double low = 0.01, high = 1000;
    if (roofline->intensity > 0) {
        low = fmin(low,
                   pow(10, floor(log10(fmin(roofline->intensity, roofline->uncached_intensity)))));
        high = fmax(high, pow(10, ceil(log10(roofline->intensity))));
    }
    struct plot plot = {.page = page,
                        .description = "The device's roofline, and the launch's place on it",
                        .x = {"operations a byte", low, high, AXIS_LOG10, 0},
                        .y = {"GFLOP/s",
                              roofline->achieved > 0
                                  ? fmin(low * bandwidth, roofline->achieved / 3e9)
                                  : low * bandwidth,
                              3 * peak, AXIS_LOG10, 0}};
    plot_begin(&plot);
    struct plot_point roof[] = {{low, low * bandwidth}, {roofline->ridge, peak}, {high, peak}};
    plot_line(&plot, roof, COUNT_OF(roof), TONE_ACCENT, false);
    if (roofline->intensity > 0) {
        double uncached = roofline->uncached_intensity;
        plot_dot(&plot, (struct plot_point){uncached, roofline->achieved / 1e9}, TONE_WARNING, NULL,
                 arena_format(arena, "%.3g operations a byte", uncached));
        plot_dot(&plot, (struct plot_point){roofline->intensity, roofline->achieved / 1e9},
                 TONE_OTHER, arena_format(arena, "%sFLOP/s", units_brief(roofline->achieved).text),
                 arena_format(arena, "%.3g operations a byte", roofline->intensity));
    }
    plot_end(&plot);
    const char *roof_name =
        arena_format(arena, "%sB/s, %sFLOP/s", units_brief(1e9 * bandwidth).text,
                     units_brief(roofline->peak).text);
    page_legend(page,
                (const char *[]){roof_name, roofline->intensity > 0 ? "with perfect caches" : NULL,
                                 "with none", NULL},
                (enum tone[]){TONE_ACCENT, TONE_OTHER, TONE_WARNING});
}
