// The source shaded by cost, and a panel for each line that the reader may choose.
#include "report/html/listing.h"
#include "report/profile/pictures.h"

#include <math.h>
#include <string.h>

enum { MOST_PANELS = 24, CONTEXT_LINES = 2 };

struct source_cards {
    struct page *page;
    struct arena *arena;
    const struct reviewed_launch *launch;
    const struct line_profile *chosen[MOST_PANELS]; // the first shows when the page opens
    unsigned panels[MOST_PANELS];
    size_t count;
};

static unsigned panel_of(const struct source_cards *cards, const struct line_profile *line) {
    for (size_t i = 0; i < cards->count; i++)
        if (cards->chosen[i] == line) return cards->panels[i];
    return 0;
}

static void choose(struct source_cards *cards, const struct line_profile *line) {
    if (!line || cards->count == MOST_PANELS || panel_of(cards, line)) return;
    cards->chosen[cards->count] = line;
    cards->panels[cards->count++] = page_new_id(cards->page);
}

static void draw_listings(const struct source_cards *cards, double greatest_share) {
    const struct line_profile *lines = cards->launch->profile->lines.items;
    size_t count = cards->launch->profile->lines.count;
    struct listing_mark *marks = ARENA_NEW(cards->arena, struct listing_mark, count);
    for (size_t i = 0, first = 0; i < count; i++) {
        double share = line_share(cards->launch, &lines[i]);
        marks[i] = (struct listing_mark){
            .line = lines[i].line,
            .tone = line_advice(cards->launch, &lines[i]) ? TONE_BAD : TONE_ACCENT,
            .shade = sqrt(share / greatest_share),
            .note = share >= 0.005 ? arena_format(cards->arena, "%.0f%%", 100 * share) : NULL,
            .panel = panel_of(cards, &lines[i])};
        if (i + 1 < count && strcmp(lines[i + 1].file, lines[i].file) == 0) continue;
        listing_draw(cards->page, *lines[i].file ? lines[i].file : NULL, marks + first,
                     i + 1 - first, CONTEXT_LINES);
        first = i + 1;
    }
}

static const char *name_warp(const struct source_cards *cards, uint64_t block, uint32_t warp) {
    const uint32_t *grid = cards->launch->profile->grid;
    struct heddle_shape at = heddle_unflatten(heddle_shape_from(grid), block);
    if (grid[2] == 1 && grid[1] > 1)
        return arena_format(cards->arena, "warp %u of block (%u, %u)", warp, (unsigned)at.x,
                            (unsigned)at.y);
    if (grid[2] == 1)
        return arena_format(cards->arena, "warp %u of block %u", warp, (unsigned)at.x);
    return arena_format(cards->arena, "warp %u of block (%u, %u, %u)", warp, (unsigned)at.x,
                        (unsigned)at.y, (unsigned)at.z);
}

static void draw_traffic(const struct source_cards *cards, const struct line_profile *line,
                         enum traffic traffic) {
    const struct request_example *example = line->examples[traffic];
    const struct traffic_counts *counts = &line->counters.traffic[traffic];
    if (!example || !traffic_unit(traffic)) return;
    struct page *page = cards->page;
    page_write(page, "<h4>%s: %u %s", traffic_title(traffic), example->cost.units,
               traffic_unit(traffic));
    if (example->cost.units > example->cost.ideal)
        page_write(page, " where %u would do", example->cost.ideal);
    if (traffic_is_atomic(traffic))
        page_write(page, "; %u lanes collide", example->cost.collisions);
    bool typical = counts->units == example->cost.units * counts->requests;
    page_write(page, "</h4><p class=\"detail\">%s of %s, from %s.",
               typical ? "One" : "The most wasteful", units_of(counts->requests, "request").text,
               name_warp(cards, example->block, example->warp));
    if (!typical)
        page_write(page, " The average is %s.",
                   units_average(counts->units, counts->requests).text);
    page_write(page, "</p>\n");
    draw_request(page, traffic, example);
}

static void draw_panel(const struct source_cards *cards, const struct line_profile *line) {
    struct page *page = cards->page;
    const struct work_counts *work = &line->counters.work;
    page_write(page,
               "<h3>A warp at %s</h3><p class=\"detail\">%s, with %s of 32 lanes active.</p>\n",
               advice_place(cards->arena, cards->launch->profile, line),
               units_of(work->instructions, "instruction").text,
               units_average(work->lanes, work->instructions).text);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        draw_traffic(cards, line, traffic);
    if (line->branch.mask) {
        page_write(page,
                   "<h4>branch: %s of %s diverge</h4><p class=\"detail\">The first, in %s.</p>\n",
                   units_count(work->divergent_branches).text, units_count(work->branches).text,
                   name_warp(cards, line->branch.block, line->branch.warp));
        draw_branch(page, &line->branch);
    }
    if (work->barriers)
        page_write(page,
                   "<h4>barrier: %s</h4><p class=\"detail\">On average a warp is %s instructions "
                   "ahead of its block's last.</p>\n",
                   units_of(work->barriers, "arrival").text,
                   units_average(work->barrier_wait, work->barriers).text);
}

void draw_source(struct page *page, struct arena *arena, const struct reviewed_launch *launch) {
    const struct line_profile **lines = lines_by_cost(arena, launch);
    if (!lines[0]) return;
    struct source_cards cards = {.page = page, .arena = arena, .launch = launch};
    FOR_EACH_ITEM (advice, &launch->advice) choose(&cards, advice->line);
    for (size_t i = 0; lines[i]; i++) choose(&cards, lines[i]);

    page_card(page, CARD_HALF, "Source, shaded by cost",
              *lines[0]->file
                  ? "Choose a line to see its warps; the arrow keys move between lines."
                  : "These are lines of the PTX. Build with -lineinfo to see the source.");
    draw_listings(&cards, line_share(launch, lines[0]));
    page_card(page, CARD_HALF, NULL, NULL);
    for (size_t i = 0; i < cards.count; i++) {
        page_panel(page, cards.panels[i]);
        draw_panel(&cards, cards.chosen[i]);
        page_panel_end(page);
    }
}
