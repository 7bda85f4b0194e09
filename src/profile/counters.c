#include "profile/counters.h"

#include <math.h>
#include <string.h>

enum { MAP_SIDE = 64, MAP_NARROWEST = 16, MAP_LINEAR_CELLS = 1024 };

const char *traffic_name(enum traffic traffic) {
    static const char *const names[TRAFFIC_COUNT] = {
        "global_load",   "global_store",  "global_atomic", "shared_load",
        "shared_store",  "shared_atomic", "local_load",    "local_store",
        "constant_load", "texture_fetch", "surface_load",  "surface_store",
    };
    return names[traffic];
}

static void add_words(uint64_t *sum, const uint64_t *more, size_t count) {
    for (size_t i = 0; i < count; i++) sum[i] += more[i];
}

void counters_add(struct counters *sum, const struct counters *more) {
    add_words((uint64_t *)sum, (const uint64_t *)more, COUNTER_WORDS);
}

void traffic_counts_add(struct traffic_counts *sum, const struct traffic_counts *more) {
    add_words((uint64_t *)sum, (const uint64_t *)more, TRAFFIC_WORDS);
}

void counters_scale(struct counters *counters, double factor) {
    uint64_t *words = (uint64_t *)counters;
    for (size_t i = 0; i < COUNTER_WORDS; i++) words[i] = (uint64_t)llround(words[i] * factor);
}

struct traffic_counts counters_global(const struct counters *counters) {
    struct traffic_counts sum = counters->traffic[GLOBAL_LOAD];
    traffic_counts_add(&sum, &counters->traffic[GLOBAL_STORE]);
    return sum;
}

struct traffic_counts counters_shared(const struct counters *counters) {
    struct traffic_counts sum = counters->traffic[SHARED_LOAD];
    traffic_counts_add(&sum, &counters->traffic[SHARED_STORE]);
    return sum;
}

uint64_t counters_operations(const struct counters *counters) {
    const struct work_counts *work = &counters->work;
    return work->half_operations + work->float_operations + work->double_operations +
           work->tensor_operations;
}

double traffic_efficiency(const struct traffic_counts *counts) {
    return counts->units ? (double)counts->ideal / counts->units : 1;
}

double counters_lane_use(const struct counters *counters) {
    const struct work_counts *work = &counters->work;
    return work->instructions ? (double)work->lanes / work->instructions / WARP_SIZE : 1;
}

double counters_barrier_imbalance(const struct counters *counters) {
    const struct work_counts *work = &counters->work;
    return work->barrier_span ? (double)work->barrier_wait / work->barrier_span : 0;
}

static unsigned request_waste(enum traffic traffic, struct request_cost cost) {
    return cost.units - cost.ideal + (traffic_is_atomic(traffic) ? WARP_SIZE * cost.collisions : 0);
}

bool request_is_worse(enum traffic traffic, struct request_cost cost, uint64_t block,
                      const struct request_example *example) {
    if (!example) return true;
    unsigned waste = request_waste(traffic, cost), known = request_waste(traffic, example->cost);
    return waste != known ? waste > known : block < example->block;
}

void branch_example_merge(struct branch_example *kept, const struct branch_example *other) {
    if (other->mask && (!kept->mask || other->block < kept->block)) *kept = *other;
}

static int compare_place(const struct line_profile *known, const char *file, uint32_t line) {
    int order = strcmp(known->file, file);
    return order ? order : (known->line > line) - (known->line < line);
}

struct line_profile *launch_profile_line(struct arena *arena, struct launch_profile *profile,
                                         const char *file, uint32_t line) {
    size_t place = 0;
    for (size_t end = profile->lines.count; place < end;) {
        size_t middle = (place + end) / 2;
        int order = compare_place(&profile->lines.items[middle], file, line);
        if (order == 0) return &profile->lines.items[middle];
        if (order < 0)
            place = middle + 1;
        else
            end = middle;
    }
    struct line_profile added = {.file = arena_string(arena, file, strlen(file)), .line = line};
    LIST_PUSH(arena, &profile->lines, added);
    struct line_profile *slot = &profile->lines.items[place];
    memmove(slot + 1, slot, (profile->lines.count - 1 - place) * sizeof *slot);
    *slot = added;
    return slot;
}

void line_profile_offer(struct arena *arena, struct line_profile *line, enum traffic traffic,
                        const struct request_example *example) {
    struct request_example **kept = &line->examples[traffic];
    if (!request_is_worse(traffic, example->cost, example->block, *kept)) return;
    if (!*kept) *kept = ARENA_NEW(arena, struct request_example, 1);
    **kept = *example;
}

static uint32_t cells_along(uint64_t blocks, uint64_t pooled) {
    return (uint32_t)max_u64(divide_up(blocks, pooled), min_u64(blocks, MAP_NARROWEST));
}

// A grid of one dimension has one row. The layers of a three-dimensional one lie beneath each
// other.
struct work_map work_map_create(struct arena *arena, const uint32_t grid[3]) {
    uint64_t height = (uint64_t)grid[1] * grid[2];
    uint64_t pooled =
        divide_up(max_u64(grid[0], height), height == 1 ? MAP_LINEAR_CELLS : MAP_SIDE);
    struct work_map map = {.columns = cells_along(grid[0], pooled),
                           .rows = cells_along(height, pooled)};
    map.blocks = ARENA_NEW(arena, uint64_t, map.columns * map.rows);
    map.instructions = ARENA_NEW(arena, uint64_t, map.columns * map.rows);
    return map;
}

size_t work_map_cell(const struct work_map *map, const uint32_t grid[3], uint64_t block) {
    uint64_t column = block % grid[0] * map->columns / grid[0];
    if (map->rows == 1) return column;
    return block / grid[0] * map->rows / ((uint64_t)grid[1] * grid[2]) * map->columns + column;
}
