// The profile on a terminal: a screen for each kernel, then the program's copies.
#include "report/limiters.h"
#include "report/profile/report.h"
#include "report/source.h"
#include "support/demangle.h"
#include "support/file.h"
#include "support/utf8.h"

#include <string.h>

enum { MOST_LINES = 5, MOST_ADVICE = 3, MOST_SHAPES = 4, WIDEST = 110 };

struct screen {
    struct terminal *terminal;
    struct arena arena;
    size_t columns;
};

#define SAY(...) arena_format(&screen->arena, __VA_ARGS__)

static enum style metric_style(enum metric metric, double value) {
    enum tone tone = metric_tone(metric, value);
    return tone == TONE_GOOD ? STYLE_GREEN : tone == TONE_WARNING ? STYLE_YELLOW : STYLE_RED;
}

static void print_row(struct screen *screen, const char *label, enum style style,
                      const char *figure, const char *detail) {
    terminal_print(screen->terminal, "  %-14s", label);
    terminal_styled(screen->terminal, style, "%5s  ", figure);
    terminal_wrapped(screen->terminal, 23, screen->columns, detail);
}

static void print_metric(struct screen *screen, const char *label, enum metric metric, double value,
                         const char *detail) {
    print_row(screen, label, metric_style(metric, value), SAY("%.0f%%", 100 * value), detail);
}

static void print_traffic(struct screen *screen, enum traffic traffic,
                          const struct traffic_counts *counts) {
    if (!counts->requests) return;
    const char *label = traffic_title(traffic);
    struct quantity requests = units_of(counts->requests, "request");
    if (traffic_is_local(traffic) || traffic_is_of_texels(traffic))
        print_row(screen, label, STYLE_PLAIN, "",
                  SAY("%s, %s", requests.text, units_bytes((double)counts->bytes).text));
    else if (traffic_is_atomic(traffic))
        print_metric(screen, label, METRIC_LANES, 1 - (double)counts->collisions / counts->lanes,
                     SAY("%s; %s of %s lanes collide", requests.text,
                         units_count(counts->collisions).text, units_count(counts->lanes).text));
    else
        print_metric(screen, label, METRIC_COALESCING, traffic_efficiency(counts),
                     SAY("%s, %s %s%s", requests.text, units_count(counts->units).text,
                         traffic_unit(traffic),
                         counts->units > counts->ideal
                             ? SAY("; %s would do", units_count(counts->ideal).text)
                             : ""));
}

static void print_limits(struct screen *screen, const struct reviewed_launch *launch) {
    const struct assessment *assessment = &launch->assessment;
    enum cost_limit limits[LIMIT_COUNT];
    limits_by_share(assessment, limits);
    const char *detail = limit_title(limits[0]);
    for (size_t i = 1; i < 3 && limit_share(assessment, limits[i]) >= 0.2; i++)
        detail = SAY("%s%s %s %.0f%%", detail, i == 1 ? "; then" : ",", limit_title(limits[i]),
                     100 * limit_share(assessment, limits[i]));
    print_row(screen, "limited by", STYLE_PLAIN,
              SAY("%.0f%%", 100 * limit_share(assessment, limits[0])),
              launch->profile->footprint
                  ? SAY("%s; moves %sB/s", detail, units_brief(bytes_a_second(launch)).text)
                  : detail);
}

static void print_counts(struct screen *screen, const struct reviewed_launch *launch) {
    const struct counters *total = &launch->profile->total;
    const struct assessment *assessment = &launch->assessment;
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        print_traffic(screen, traffic, &total->traffic[traffic]);
    print_metric(screen, "active lanes", METRIC_LANES, launch->metrics[METRIC_LANES],
                 SAY("%s of 32; %s",
                     units_average(total->work.lanes, total->work.instructions).text,
                     describe_branches(&screen->arena, &total->work)));
    if (total->work.barriers)
        print_metric(screen, "barriers", METRIC_OCCUPANCY, 1 - counters_barrier_imbalance(total),
                     SAY("%s, each %s instructions before the last",
                         units_of(total->work.barriers, "arrival").text,
                         units_average(total->work.barrier_wait, total->work.barriers).text));
    print_metric(screen, "occupancy", METRIC_OCCUPANCY, assessment->occupancy.fraction,
                 SAY("%s an SM, limited by %s",
                     units_of(assessment->occupancy.blocks_per_sm, "block").text,
                     limiters_text(&screen->arena, &assessment->occupancy)));
    print_row(screen, "waves", STYLE_PLAIN,
              SAY(assessment->waves.count < 100 ? "%.2f" : "%.0f", assessment->waves.count),
              SAY("the last has %s of %s blocks", units_count(assessment->waves.last_blocks).text,
                  units_count(assessment->waves.blocks_per_wave).text));
    print_row(screen, "flops a byte", STYLE_PLAIN,
              launch->profile->footprint
                  ? SAY(assessment->roofline.intensity < 100 ? "%.2f" : "%.0f",
                        assessment->roofline.intensity)
                  : "",
              describe_roofline(&screen->arena, launch));
}

static void print_ratio(struct screen *screen, const struct traffic_counts *counts) {
    const char *text = counts->requests
                           ? SAY("%s/%s", units_average(counts->units, counts->requests).text,
                                 units_average(counts->ideal, counts->requests).text)
                           : "";
    terminal_styled(screen->terminal, metric_style(METRIC_COALESCING, traffic_efficiency(counts)),
                    " %14s", text);
}

static void print_source(struct screen *screen, const struct line_profile *line, size_t room) {
    const char *source = source_line(&screen->arena, line->file, line->line);
    if (!source) source = path_name(line->file);
    source += strspn(source, " \t");
    size_t length = 0;
    for (; room && source[length]; room--) length += max_u64(utf8_length(source + length), 1);
    terminal_print(screen->terminal, "  %.*s%s\n", (int)length, source, source[length] ? "…" : "");
}

static void print_lines(struct screen *screen, const struct reviewed_launch *launch) {
    const struct launch_profile *profile = launch->profile;
    const struct line_profile **lines = lines_by_cost(&screen->arena, launch);
    if (!lines[0]) return;
    size_t count = 1;
    while (count < MOST_LINES && lines[count] && line_share(launch, lines[count]) >= 0.02) count++;
    int width = 0;
    const char *places[MOST_LINES];
    for (size_t i = 0; i < count; i++) {
        places[i] = advice_place(&screen->arena, profile, lines[i]);
        width = (int)max_u64((uint64_t)width, strlen(places[i]));
    }
    bool has_shared = counters_shared(&profile->total).requests != 0;
    terminal_styled(screen->terminal, STYLE_DIM, "\n  %*s  cost  sectors/ideal%s  lanes\n", width,
                    "", has_shared ? "     wavefronts" : "");
    size_t used = (size_t)width + (has_shared ? 48 : 33);
    for (size_t i = 0; i < count; i++) {
        const struct counters *counters = &lines[i]->counters;
        struct traffic_counts global = counters_global(counters),
                              shared = counters_shared(counters);
        terminal_print(screen->terminal, "  %-*s %4.0f%%", width, places[i],
                       100 * line_share(launch, lines[i]));
        print_ratio(screen, &global);
        if (has_shared) print_ratio(screen, &shared);
        terminal_print(screen->terminal, " %6s",
                       units_average(counters->work.lanes, counters->work.instructions).text);
        print_source(screen, lines[i], max_u64(screen->columns, used + 20) - used);
    }
}

static bool lacks_line_information(const struct profile_report *report) {
    FOR_EACH_ITEM (launch, &report->launches)
        if (launch->profile->lines.count &&
            !*launch->profile->lines.items[launch->profile->lines.count - 1].file)
            return true;
    return false;
}

static void print_advice(struct screen *screen, const struct advice *advice) {
    terminal_styled(screen->terminal, STYLE_MAGENTA, "  %4s×  ", units_gain(advice->gain).text);
    terminal_wrapped(screen->terminal, 9, screen->columns, advice->message);
    terminal_styled(screen->terminal, STYLE_CYAN, "         help: ");
    terminal_wrapped(screen->terminal, 15, screen->columns, advice->help);
}

static void print_launch(struct screen *screen, const struct reviewed_launch *launch) {
    const struct launch_profile *profile = launch->profile;
    terminal_styled(screen->terminal, STYLE_BOLD, "\n%s%s\n",
                    demangle_brief(&screen->arena, launch->name), launch->shape);
    terminal_styled(
        screen->terminal, STYLE_DIM, "  %s, estimated at %s%s; %s\n",
        units_of(profile->count, "launch").text, units_duration(launch->assessment.seconds).text,
        profile->count > 1 ? " each" : "", describe_resources(&screen->arena, &profile->resources));
    const char *caveat = describe_caveat(&screen->arena, profile);
    if (caveat)
        print_row(screen, profile->sampled ? "sampled" : "incomplete", STYLE_PLAIN, "", caveat);
    print_limits(screen, launch);
    print_counts(screen, launch);
    print_lines(screen, launch);
    if (launch->advice.count) terminal_print(screen->terminal, "\n");
    for (size_t i = 0; i < min_u64(launch->advice.count, MOST_ADVICE); i++)
        print_advice(screen, &launch->advice.items[i]);
    if (launch->advice.count > MOST_ADVICE)
        terminal_styled(screen->terminal, STYLE_DIM, "  ... and %zu more, in --html and --json\n",
                        launch->advice.count - MOST_ADVICE);
}

// The launch's best advice of a kind that the kernel's first launch did not get.
static const struct advice *fresh_advice(const struct reviewed_launch *launch,
                                         const struct reviewed_launch *first) {
    FOR_EACH_ITEM (advice, &launch->advice) {
        bool given = false;
        FOR_EACH_ITEM (other, &first->advice) given |= strcmp(other->kind, advice->kind) == 0;
        if (!given) return advice;
    }
    return NULL;
}

static void print_kernel(struct screen *screen, const struct reviewed_kernel *kernel) {
    const struct reviewed_launch *first = kernel->launches.items[0];
    print_launch(screen, first);
    if (kernel->launches.count > 1) terminal_print(screen->terminal, "\n");
    for (size_t i = 1; i < min_u64(kernel->launches.count, MOST_SHAPES); i++) {
        const struct reviewed_launch *launch = kernel->launches.items[i];
        terminal_print(screen->terminal, "  also %s, %s%s:", launch->shape,
                       units_of(launch->profile->count, "launch").text,
                       launch->profile->sampled ? ", sampled" : "");
        for (enum metric metric = METRIC_COALESCING; metric <= METRIC_OCCUPANCY; metric++)
            terminal_styled(screen->terminal, metric_style(metric, launch->metrics[metric]),
                            " %s %.0f%%", metric_name(metric), 100 * launch->metrics[metric]);
        terminal_print(screen->terminal, "\n");
        const struct advice *advice = fresh_advice(launch, first);
        if (advice) print_advice(screen, advice);
    }
    if (kernel->launches.count > MOST_SHAPES)
        terminal_styled(screen->terminal, STYLE_DIM, "  ... and %s, in --json\n",
                        units_of(kernel->launches.count - MOST_SHAPES, "other shape").text);
}

static void print_program(struct screen *screen, const struct profile_report *report) {
    const struct balance *balance = &report->balance;
    terminal_styled(screen->terminal, STYLE_BOLD, "\nThe program");
    terminal_styled(screen->terminal, STYLE_DIM, ", with times estimated for the %s\n",
                    report->device->title);
    terminal_print(screen->terminal, "  %-26s%10s  %s flops; %s loaded and stored\n", "kernels",
                   units_duration(balance->kernel_seconds).text,
                   units_brief((double)balance->operations).text,
                   units_bytes((double)balance->bytes_used).text);
    for (enum copy_direction way = 0; way < COPY_DIRECTION_COUNT; way++) {
        const struct copy_counts *copies = &report->program->copies[way];
        if (!copies->count) continue;
        terminal_print(screen->terminal, "  copies %-19s%10s  %s in %s\n",
                       copy_direction_title(way), units_duration(balance->copy_seconds[way]).text,
                       units_bytes((double)copies->bytes).text,
                       units_of(copies->count, "call").text);
    }
    FOR_EACH_ITEM (advice, &report->advice) {
        terminal_styled(screen->terminal, STYLE_MAGENTA, "  note:  ");
        terminal_wrapped(screen->terminal, 9, screen->columns,
                         SAY("%s; %s", advice->message, advice->help));
    }
    terminal_print(screen->terminal, "\n");
}

void profile_report_print(struct profile_report *report, struct terminal *terminal) {
    // A log has no width, and its sentences are easier to search for when they stay whole.
    size_t columns =
        terminal->interactive ? min_u64(max_u64(terminal_columns(terminal), 60), WIDEST) : 160;
    struct screen screen = {.terminal = terminal, .columns = columns};
    FOR_EACH_ITEM (kernel, &report->kernels) print_kernel(&screen, *kernel);
    if (report->launches.count) print_program(&screen, report);
    if (lacks_line_information(report))
        terminal_note(terminal, "build with -lineinfo to see source lines rather than the PTX's");
    arena_release(&screen.arena);
}
