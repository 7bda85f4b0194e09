// Draws a warp's 32 lanes in a row, and threads from each down to its sector or bank.
#include "report/profile/pictures.h"

#include <inttypes.h>
#include <math.h>

enum {
    PITCH = 18,
    WIDTH = WARP_SIZE * PITCH,
    LANE_HEIGHT = 18,
    MEMORY_TOP = 70,
    SECTOR_HEIGHT = 30
};

static void begin_drawing(struct page *page, double height, const char *description) {
    page_write(page, "<svg viewBox=\"0 0 %d %g\" role=\"img\" aria-label=\"%s\">\n", WIDTH, height,
               description);
}

static void draw_box(struct page *page, enum tone tone, double x, double y, double width,
                     double height) {
    page_write(page,
               "<rect class=\"fill %s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
               tone_class(tone), x, y, width, height);
}

static void draw_number(struct page *page, double x, double y, unsigned number) {
    page_write(page,
               "<text class=\"inside\" x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%u</text>", x,
               y, number);
}

static double lane_middle(unsigned lane) {
    return (lane + 0.5) * PITCH;
}

static void draw_lane(struct page *page, unsigned lane, enum tone tone) {
    draw_box(page, tone, lane * PITCH + 1, 0, PITCH - 2, LANE_HEIGHT);
    draw_number(page, lane_middle(lane), 13, lane);
}

static void draw_lanes(struct page *page, const struct request_example *example) {
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        bool active = example->mask >> lane & 1;
        page_write(page, "<g>");
        if (active)
            page_write(page, "<title>lane %u: byte %" PRIu64 "</title>", lane,
                       example->addresses[lane]);
        draw_lane(page, lane, active ? TONE_ACCENT : TONE_FAINT);
        page_write(page, "</g>\n");
    }
}

static void draw_thread(struct page *page, unsigned lane, double x) {
    int bend = (LANE_HEIGHT + MEMORY_TOP) / 2;
    page_write(page, "<path class=\"thread accent\" d=\"M%g %dC%g %d %.1f %d %.1f %d\"/>\n",
               lane_middle(lane), LANE_HEIGHT, lane_middle(lane), bend, x, bend, x, MEMORY_TOP);
}

// Only the sectors touched are drawn, with a space where some lie between them.
static void draw_sectors(struct page *page, const struct request_example *example) {
    uint64_t sectors[WARP_SIZE];
    unsigned count = pattern_distinct(example->addresses, example->mask, SECTOR_BYTES, sectors);
    unsigned distinct = (unsigned)__builtin_popcount(example->mask) - example->cost.collisions;
    bool all_used = distinct * example->size == count * SECTOR_BYTES;
    double starts[WARP_SIZE], end = 0; // in sectors' widths
    for (unsigned i = 0; i < count; i++) {
        starts[i] = end + (i && sectors[i] > sectors[i - 1] + 1 ? 0.25 : 0);
        end = starts[i] + 1;
    }
    double width = WIDTH / fmax(end, 4), left = (WIDTH - width * end) / 2,
           byte = width / SECTOR_BYTES;

    begin_drawing(page, MEMORY_TOP + SECTOR_HEIGHT + 18,
                  "A warp's lanes and the sectors that they touch");
    draw_lanes(page, example);
    for (unsigned i = 0; i < count; i++) {
        double x = left + starts[i] * width;
        draw_box(page, example->cost.units > example->cost.ideal ? TONE_BAD : TONE_FAINT, x,
                 MEMORY_TOP, width, SECTOR_HEIGHT);
        FOR_EACH_LANE (lane, example->mask) {
            if (example->addresses[lane] / SECTOR_BYTES != sectors[i]) continue;
            double from = x + (double)(example->addresses[lane] % SECTOR_BYTES) * byte;
            draw_box(page, TONE_ACCENT, from, MEMORY_TOP, example->size * byte, SECTOR_HEIGHT);
            draw_thread(page, lane, from + example->size * byte / 2);
        }
        page_write(page,
                   "<rect class=\"outline\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>\n",
                   x, MEMORY_TOP, width, SECTOR_HEIGHT);
        if (i % divide_up(count, 8) == 0)
            page_write(page, "<text x=\"%.1f\" y=\"%d\">%s%s</text>", x,
                       MEMORY_TOP + SECTOR_HEIGHT + 14, i ? "" : "byte ",
                       units_count(sectors[i] * SECTOR_BYTES).text);
    }
    page_write(page, "</svg>\n");
    page_legend(page, (const char *[]){"bytes used", all_used ? NULL : "bytes moved in vain", NULL},
                (enum tone[]){TONE_ACCENT,
                              example->cost.units > example->cost.ideal ? TONE_BAD : TONE_FAINT});
}

// How many other words of its group are ahead of the lane's in its bank.
static unsigned place_in_queue(const struct request_example *example, uint32_t group,
                               unsigned lane) {
    uint64_t words[WARP_SIZE], word = example->addresses[lane] / BANK_BYTES;
    unsigned count = pattern_distinct(example->addresses, group, BANK_BYTES, words), ahead = 0;
    for (unsigned i = 0; i < count; i++)
        ahead += words[i] < word && words[i] % BANK_COUNT == word % BANK_COUNT;
    return ahead;
}

// A column for each bank, and a row for each wavefront.
static void draw_banks(struct page *page, const struct request_example *example, bool is_load) {
    unsigned rows = example->cost.units;
    double height = fmin(PITCH, 160.0 / rows), bottom = MEMORY_TOP + rows * height;
    begin_drawing(page, bottom + 16, "A warp's lanes and the banks that serve them");
    draw_lanes(page, example);
    for (unsigned bank = 0; bank < BANK_COUNT; bank++) {
        page_write(page,
                   "<rect class=\"fill shade0\" x=\"%u\" y=\"%d\" width=\"%d\" height=\"%g\"/>",
                   bank * PITCH + 1, MEMORY_TOP, PITCH - 2, rows * height);
        if (bank % 4 == 0)
            page_write(page, "<text x=\"%u\" y=\"%g\">%s%u</text>", bank * PITCH + 1, bottom + 14,
                       bank ? "" : "bank ", bank);
    }

    unsigned lanes =
        pattern_shared_group(example->addresses, example->mask, example->size, is_load);
    unsigned banks = (unsigned)divide_up(example->size, BANK_BYTES);
    for (unsigned first = 0, top = 0; first < WARP_SIZE; first += lanes) {
        uint32_t group = example->mask & (uint32_t)(low_bits(ALL_LANES, lanes) << first);
        unsigned depth = 0;
        FOR_EACH_LANE (lane, group) {
            unsigned place = place_in_queue(example, group, lane);
            double x = (double)(example->addresses[lane] / BANK_BYTES % BANK_COUNT * PITCH);
            double y = MEMORY_TOP + (top + place) * height;
            draw_box(page, place ? TONE_BAD : TONE_ACCENT, x + 1, y, banks * PITCH - 2, height - 1);
            if (height >= 13) draw_number(page, x + banks * PITCH / 2.0, y + height / 2 + 3, lane);
            draw_thread(page, lane, x + banks * PITCH / 2.0);
            depth = (unsigned)max_u64(depth, place + 1);
        }
        top += depth;
    }
    page_write(page, "</svg>\n");
    page_legend(page,
                (const char *[]){"served at once: each row is a wavefront",
                                 rows > example->cost.ideal ? "waits for its bank" : NULL, NULL},
                (enum tone[]){TONE_ACCENT, TONE_BAD});
}

void draw_request(struct page *page, enum traffic traffic, const struct request_example *example) {
    if (traffic_is_shared(traffic))
        draw_banks(page, example, traffic == SHARED_LOAD);
    else
        draw_sectors(page, example);
}

void draw_branch(struct page *page, const struct branch_example *example) {
    begin_drawing(page, LANE_HEIGHT, "The way that each lane of a warp goes at a branch");
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        enum tone way = example->taken >> lane & 1 ? TONE_WARNING : TONE_ACCENT;
        draw_lane(page, lane, example->mask >> lane & 1 ? way : TONE_FAINT);
    }
    page_write(page, "</svg>\n");
    page_legend(page, (const char *[]){"goes one way", "goes the other", "already idle", NULL},
                (enum tone[]){TONE_ACCENT, TONE_WARNING, TONE_FAINT});
}
