#include "report/html/heat_map.h"

#include <math.h>

enum { SHADES = 8, WIDTH = 560, TALLEST = 320, LARGEST_CELL = 40, EMPTY = -1 };

struct cell_size {
    double width, height;
    double gap; // small cells overlap instead, or seams would show between them
};

// Square where that leaves the map tall and wide enough to see.
static struct cell_size cell_size_of(const struct heat_map *map) {
    double side =
        fmin(LARGEST_CELL, fmin((double)WIDTH / map->columns, (double)TALLEST / map->rows));
    return (struct cell_size){fmax(side, 24.0 / map->columns), fmax(side, 24.0 / map->rows),
                              side >= 6 ? 1 : -0.2};
}

static int colour_of(const struct heat_map *map, uint32_t column, uint32_t row) {
    double value = map->values[(size_t)row * map->columns + column];
    if (isnan(value)) return EMPTY;
    if (map->categories) return (int)value;
    double fraction = map->high > map->low ? (value - map->low) / (map->high - map->low) : 1;
    return (int)lround(fmin(fmax(fraction, 0), 1) * (SHADES - 1));
}

static void draw_run(struct page *page, const struct heat_map *map, struct cell_size cell,
                     uint32_t column, uint32_t row, uint32_t length) {
    int colour = colour_of(map, column, row);
    if (colour == EMPTY) return;
    if (map->categories)
        page_write(page, "<rect class=\"fill %s\"", tone_class(map->tones[colour]));
    else
        page_write(page, "<rect class=\"fill shade%d\"", colour);
    page_write(page, " x=\"%.5g\" y=\"%.5g\" width=\"%.5g\" height=\"%.5g\">", column * cell.width,
               row * cell.height, length * cell.width - cell.gap, cell.height - cell.gap);
    if (map->describe) {
        struct text tip = {0};
        map->describe(map->context, column, row, &tip);
        page_write(page, "<title>%s</title>", text_string(&tip));
        text_release(&tip);
    }
    page_write(page, "</rect>");
}

static void draw_key(struct page *page, const struct heat_map *map) {
    if (map->categories) {
        page_legend(page, map->categories, map->tones);
        return;
    }
    page_write(page, "<p class=\"legend\"><span class=\"ramp\">%s ", map->low_name);
    for (int shade = 0; shade < SHADES; shade++)
        page_write(page, "<i class=\"shade%d\"></i>", shade);
    page_write(page, " %s</span></p>\n", map->high_name);
}

void heat_map_draw(struct page *page, const struct heat_map *map) {
    if (!map->columns || !map->rows) return;
    struct cell_size cell = cell_size_of(map);
    double width = map->columns * cell.width;
    page_write(page,
               "<svg class=\"map\" viewBox=\"0 0 %g %g\" style=\"max-width:%.0fpx\" role=\"img\" "
               "aria-label=\"%s\">\n",
               width, map->rows * cell.height, 1.25 * width, map->description);
    // Neighbours that nothing tells apart share a rectangle, which keeps the page small.
    bool merge = !map->describe && cell.gap < 0;
    for (uint32_t row = 0; row < map->rows; row++) {
        for (uint32_t column = 0, end; column < map->columns; column = end) {
            for (end = column + 1; merge && end < map->columns; end++)
                if (colour_of(map, end, row) != colour_of(map, column, row)) break;
            draw_run(page, map, cell, column, row, end - column);
        }
        page_write(page, "\n");
    }
    page_write(page, "</svg>\n");
    draw_key(page, map);
}
