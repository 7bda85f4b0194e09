// The profile as a page: a section for each launch, then the program as a whole.
#include "report/limiters.h"
#include "report/profile/pictures.h"

enum { MOST_SHAPES = 4, MOST_SECTIONS = 100, MOST_ROWS = 200, MOST_LINE_ROWS = 16 };

static void draw_metric(struct page *page, const struct reviewed_launch *launch, enum metric metric,
                        const char *label, const char *detail) {
    double value = launch->metrics[metric];
    page_stat(page, label, metric_tone(metric, value), detail, "%.0f%%", 100 * value);
}

static const char *against_ideal(struct arena *arena, const struct traffic_counts *counts,
                                 const char *unit) {
    return arena_format(arena, "%s %s a request; ideal %s",
                        units_average(counts->units, counts->requests).text, unit,
                        units_average(counts->ideal, counts->requests).text);
}

static void draw_stats(struct page *page, struct arena *arena,
                       const struct reviewed_launch *launch) {
    const struct assessment *assessment = &launch->assessment;
    const struct counters *total = &launch->profile->total;
    struct traffic_counts global = counters_global(total), shared = counters_shared(total);
    if (global.requests)
        draw_metric(page, launch, METRIC_COALESCING, "Coalescing",
                    against_ideal(arena, &global, "sectors"));
    if (shared.requests)
        draw_metric(page, launch, METRIC_BANKS, "Shared-memory banks",
                    against_ideal(arena, &shared, "wavefronts"));
    draw_metric(page, launch, METRIC_LANES, "Active lanes", describe_branches(arena, &total->work));
    draw_metric(page, launch, METRIC_OCCUPANCY, "Occupancy",
                arena_format(arena, "limited by %s", limiters_text(arena, &assessment->occupancy)));
    page_stat(
        page, "Waves", TONE_PLAIN,
        arena_format(arena, "of %s blocks", units_count(assessment->waves.blocks_per_wave).text),
        "%.2f", assessment->waves.count);
    page_stat(page, "Estimated time", TONE_PLAIN, "for one launch", "%s",
              units_duration(assessment->seconds).text);
}

static void traffic_cells(struct page *page, const struct traffic_counts *counts) {
    page_cell(page, "%s", counts->requests ? units_count(counts->requests).text : "");
    page_cell(page, "%s", counts->requests ? units_count(counts->units).text : "");
    page_cell(page, "%s", counts->requests ? units_count(counts->ideal).text : "");
}

static void counter_cells(struct page *page, const struct counters *counters) {
    struct traffic_counts global = counters_global(counters), shared = counters_shared(counters);
    page_cell(page, "%s", units_count(counters->work.instructions).text);
    page_cell(page, "%s", units_average(counters->work.lanes, counters->work.instructions).text);
    traffic_cells(page, &global);
    traffic_cells(page, &shared);
    uint64_t rest[] = {counters->work.divergent_branches,
                       counters->traffic[GLOBAL_ATOMIC].collisions +
                           counters->traffic[SHARED_ATOMIC].collisions,
                       counters_operations(counters)};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        page_cell(page, "%s", rest[i] ? units_count(rest[i]).text : "");
}

static void draw_counters(struct page *page, struct arena *arena,
                          const struct reviewed_launch *launch) {
    static const char *const headings[] = {"Place",
                                           "Cost",
                                           ">Instructions",
                                           ">Lanes",
                                           ">Global requests",
                                           ">Sectors",
                                           ">Ideal",
                                           ">Shared requests",
                                           ">Wavefronts",
                                           ">Ideal",
                                           ">Divergent branches",
                                           ">Atomic collisions",
                                           ">Flops",
                                           NULL};
    page_card(page, CARD_FULL, "Counters of the costliest lines",
              "An instruction or request counts once for each warp.");
    page_table(page, headings);
    const struct line_profile **lines = lines_by_cost(arena, launch);
    for (size_t i = 0; lines[i] && i < MOST_LINE_ROWS; i++) {
        double share = line_share(launch, lines[i]);
        page_row(page, TONE_PLAIN);
        page_cell(page, "%s", advice_place(arena, launch->profile, lines[i]));
        page_bar_cell(page, share, line_advice(launch, lines[i]) ? TONE_BAD : TONE_ACCENT, "%.0f%%",
                      100 * share);
        counter_cells(page, &lines[i]->counters);
    }
    page_row(page, TONE_ACCENT);
    page_cell(page, "All");
    page_cell(page, "%s", "");
    counter_cells(page, &launch->profile->total);
    page_table_end(page);
}

static void draw_limits(struct page *page, struct arena *arena,
                        const struct reviewed_launch *launch) {
    enum cost_limit limits[LIMIT_COUNT];
    limits_by_share(&launch->assessment, limits);
    page_card(
        page, CARD_FULL, "What limits it",
        arena_format(
            arena,
            "The part of the estimated time that each would take alone. The launch moves %sB/s.",
            units_brief(bytes_a_second(launch)).text));
    page_table(page, (const char *const[]){"Limit", "Share", NULL});
    for (size_t i = 0; i < LIMIT_COUNT && limit_share(&launch->assessment, limits[i]) >= 0.02;
         i++) {
        double share = limit_share(&launch->assessment, limits[i]);
        page_row(page, TONE_PLAIN);
        page_cell(page, "%s", limit_title(limits[i]));
        page_bar_cell(page, share, i ? TONE_ACCENT : TONE_WARNING, "%.0f%%", 100 * share);
    }
    page_table_end(page);
}

static void draw_launch(struct page *page, struct arena *arena,
                        const struct reviewed_launch *launch) {
    const struct launch_profile *profile = launch->profile;
    page_section(
        page, launch->name,
        arena_format(arena, "%s · %s", launch->shape, units_of(profile->count, "launch").text));
    draw_stats(page, arena, launch);
    const char *caveat = describe_caveat(arena, profile);
    if (caveat)
        page_callout(page, TONE_WARNING, profile->sampled ? "sampled" : "incomplete", caveat, NULL);
    FOR_EACH_ITEM (advice, &launch->advice)
        page_callout(page, advice->gain >= 1.5 ? TONE_BAD : TONE_WARNING,
                     arena_format(arena, "about %s×", units_gain(advice->gain).text),
                     advice->message, advice->help);
    draw_limits(page, arena, launch);
    draw_source(page, arena, launch);
    draw_grid(page, arena, profile);
    draw_waves(page, arena, &launch->assessment);
    draw_occupancy(page, arena, &launch->assessment);
    draw_roofline(page, arena, launch);
    draw_counters(page, arena, launch);
}

static void draw_launch_table(struct page *page, const struct profile_report *report) {
    static const char *const headings[] = {"Launch",      ">Count",     "Estimated time",
                                           ">Coalescing", ">Occupancy", ">Banks",
                                           ">Lanes",      "Advice",     NULL};
    page_card(page, CARD_FULL, "Launches",
              report->launches.count > MOST_ROWS ? "The JSON report has them all." : NULL);
    page_table(page, headings);
    for (size_t i = 0; i < min_u64(report->launches.count, MOST_ROWS); i++) {
        const struct reviewed_launch *launch = &report->launches.items[i];
        page_row(page, TONE_PLAIN);
        page_cell(page, "%s%s", launch->name, launch->shape);
        page_cell(page, "%s", units_count(launch->profile->count).text);
        page_bar_cell(page, launch->seconds / report->balance.kernel_seconds, TONE_ACCENT, "%s",
                      units_duration(launch->seconds).text);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            page_cell(page, "%.0f%%", 100 * launch->metrics[metric]);
        page_cell(page, "%s", launch->advice.count ? launch->advice.items[0].kind : "");
    }
    page_table_end(page);
}

static void draw_program(struct page *page, struct profile_report *report) {
    struct arena *arena = &report->arena;
    const struct balance *balance = &report->balance;
    page_section(page, "The program", "times are estimates");
    page_stat(page, "Kernels", TONE_PLAIN,
              arena_format(arena, "%s flops; %s loaded and stored",
                           units_brief((double)balance->operations).text,
                           units_bytes((double)balance->bytes_used).text),
              "%s", units_duration(balance->kernel_seconds).text);
    for (enum copy_direction way = 0; way < COPY_DIRECTION_COUNT; way++) {
        const struct copy_counts *copies = &report->program->copies[way];
        page_stat(page, arena_format(arena, "Copies %s", copy_direction_title(way)), TONE_PLAIN,
                  arena_format(arena, "%s in %s", units_bytes((double)copies->bytes).text,
                               units_of(copies->count, "call").text),
                  "%s", copies->count ? units_duration(balance->copy_seconds[way]).text : "none");
    }
    FOR_EACH_ITEM (advice, &report->advice)
        page_callout(page, TONE_WARNING, advice->kind, advice->message, advice->help);
    if (!report->launches.count)
        page_callout(page, TONE_BAD, "nothing to profile", "No launch was seen.", NULL);
    if (report->launches.count > 1) draw_launch_table(page, report);
}

void profile_report_page(struct profile_report *report, struct page *page) {
    page_begin(page, "profile", report->subject,
               arena_format(&report->arena, "%s, counted on the CPU for the %s",
                            units_of(report->program->profiled, "launch").text,
                            report->device->title));
    // With several launches the overview leads; a single one speaks for itself.
    bool overview_first = report->launches.count > 2;
    if (overview_first) draw_program(page, report);
    FOR_EACH_ITEM (kernel, &report->kernels) {
        for (size_t i = 0;
             i < min_u64((*kernel)->launches.count, MOST_SHAPES) && page->sections < MOST_SECTIONS;
             i++)
            draw_launch(page, &report->arena, (*kernel)->launches.items[i]);
    }
    if (!overview_first) draw_program(page, report);
}
