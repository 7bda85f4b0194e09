// In a launch's record, each `line` field is followed by the fields that describe that line.
#include "profile/records.h"

#include <string.h>

#define NUMBERS(line, key, ...)                                                                    \
    record_add_numbers(line, key, (uint64_t[]){__VA_ARGS__},                                       \
                       sizeof(uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))

enum { EXAMPLE_HEAD = 11 };

static void write_resources(struct text *line, const char *key,
                            const struct kernel_resources *resources) {
    const struct heddle_kernel *kernel = &resources->kernel;
    NUMBERS(line, key, kernel->registers, kernel->static_shared, kernel->dynamic_shared,
            kernel->barriers, kernel->max_threads, kernel->has_dynamic_shared_limit,
            kernel->dynamic_shared_limit, kernel->has_carveout, kernel->carveout_percent,
            resources->local_bytes, resources->origin, resources->architecture);
}

static struct kernel_resources read_resources(const struct record *record, const char *key) {
    uint64_t words[12];
    record_numbers(record, key, words, COUNT_OF(words));
    return (struct kernel_resources){
        .kernel = {.registers = words[0],
                   .static_shared = words[1],
                   .dynamic_shared = words[2],
                   .barriers = words[3],
                   .max_threads = words[4],
                   .has_dynamic_shared_limit = words[5],
                   .dynamic_shared_limit = words[6],
                   .has_carveout = words[7],
                   .carveout_percent = words[8]},
        .local_bytes = words[9],
        .origin = words[10],
        .architecture = words[11],
    };
}

static void write_example(struct text *line, enum traffic traffic,
                          const struct request_example *example) {
    struct request_cost cost = example->cost;
    uint64_t words[EXAMPLE_HEAD + WARP_SIZE] = {
        traffic,    example->block, example->warp,   example->mask, example->size,    cost.units,
        cost.ideal, cost.lines,     cost.collisions, example->type, example->fragment};
    memcpy(words + EXAMPLE_HEAD, example->addresses, sizeof example->addresses);
    record_add_numbers(line, "example", words, COUNT_OF(words));
}

static void read_example(struct arena *arena, struct line_profile *line, const char *value) {
    uint64_t words[EXAMPLE_HEAD + WARP_SIZE];
    record_split_numbers(value, words, COUNT_OF(words));
    struct request_example example = {
        .block = words[1],
        .warp = words[2],
        .mask = words[3],
        .size = words[4],
        .type = words[9],
        .fragment = words[10],
        .cost = {.units = words[5], .ideal = words[6], .lines = words[7], .collisions = words[8]}};
    memcpy(example.addresses, words + EXAMPLE_HEAD, sizeof example.addresses);
    if (words[0] < TRAFFIC_COUNT && example.mask && example.size)
        line_profile_offer(arena, line, words[0], &example);
}

static void write_line(struct text *line, const struct line_profile *source) {
    record_add_number(line, "line", source->line);
    record_add_numbers(line, "work", (const uint64_t *)&source->counters.work, WORK_WORDS);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        if (!source->counters.traffic[traffic].requests && !source->examples[traffic]) continue;
        record_add_numbers(line, traffic_name(traffic),
                           (const uint64_t *)&source->counters.traffic[traffic], TRAFFIC_WORDS);
        if (source->examples[traffic]) write_example(line, traffic, source->examples[traffic]);
    }
    const struct branch_example *branch = &source->branch;
    if (branch->mask)
        NUMBERS(line, "branch", branch->block, branch->warp, branch->mask, branch->taken);
}

static void read_line_field(struct arena *arena, struct launch_profile *profile,
                            struct line_profile *line, const struct record_field *field) {
    if (strcmp(field->key, "example") == 0) {
        read_example(arena, line, field->value);
        return;
    }
    if (strcmp(field->key, "branch") == 0) {
        uint64_t words[4];
        record_split_numbers(field->value, words, COUNT_OF(words));
        branch_example_merge(&line->branch,
                             &(struct branch_example){words[0], words[1], words[2], words[3]});
        return;
    }
    struct counters more = {0};
    if (strcmp(field->key, "work") == 0)
        record_split_numbers(field->value, (uint64_t *)&more.work, WORK_WORDS);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        if (strcmp(field->key, traffic_name(traffic)) == 0)
            record_split_numbers(field->value, (uint64_t *)&more.traffic[traffic], TRAFFIC_WORDS);
    counters_add(&line->counters, &more);
    counters_add(&profile->total, &more);
}

void records_write_launch(struct text *line, const struct launch_profile *profile) {
    record_begin(line, "profile-launch");
    record_add(line, "kernel", profile->kernel);
    record_add_shape(line, "grid", profile->grid);
    record_add_shape(line, "block", profile->block);
    write_resources(line, "resources", &profile->resources);
    write_resources(line, "leaner", &profile->leaner);
    record_add_number(line, "leaner_spills", (uint64_t)profile->leaner_spills);
    record_add_number(line, "failed", profile->failed);
    record_add_number(line, "sampled", profile->sampled);
    record_add_number(line, "watched", profile->watched_blocks);
    record_add_number(line, "footprint", profile->footprint);
    uint64_t work[COST_WORK_FIELDS]; // the doubles' bits
    memcpy(work, &profile->work, sizeof work);
    record_add_numbers(line, "model", work, COST_WORK_FIELDS);
    size_t cells = profile->map.columns * profile->map.rows;
    record_add_numbers(line, "cell_blocks", profile->map.blocks, cells);
    record_add_numbers(line, "cell_instructions", profile->map.instructions, cells);
    const char *file = NULL;
    FOR_EACH_ITEM (source, &profile->lines) {
        if (!file || strcmp(file, source->file) != 0) record_add(line, "file", file = source->file);
        write_line(line, source);
    }
}

// Launches are alike if they agree in kernel, shape and resources. Null for a damaged record.
static struct launch_profile *group_for(struct program_profile *program,
                                        const struct record *record) {
    static const char *const identity[] = {"kernel", "grid", "block", "resources"};
    struct launch_profile group = {.resources = read_resources(record, "resources"),
                                   .leaner = read_resources(record, "leaner")};
    record_shape(record, "grid", group.grid);
    record_shape(record, "block", group.block);
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        if (!record_get(record, identity[i])) return NULL;
    if (!extent_count(group.grid) || !extent_count(group.block)) return NULL;

    struct text key = {0};
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        text_format(&key, "%s\n", record_get(record, identity[i]));
    struct arena *arena = &program->arena;
    void **slot = map_slot(arena, &program->by_shape, key.bytes, key.length);
    text_release(&key);
    if (!*slot) {
        group.kernel = arena_format(arena, "%s", record_get(record, "kernel"));
        group.map = work_map_create(arena, group.grid);
        *slot = arena_copy(arena, &group, 1, sizeof group);
        LIST_PUSH(arena, &program->launches, *slot);
    }
    return *slot;
}

static void add_cells(const struct record *record, const char *key, uint64_t *sums, size_t count) {
    struct arena scratch = {0};
    uint64_t *more = ARENA_NEW(&scratch, uint64_t, count);
    record_numbers(record, key, more, count);
    for (size_t i = 0; i < count; i++) sums[i] += more[i];
    arena_release(&scratch);
}

static void add_launch(struct program_profile *program, const struct record *record) {
    struct launch_profile *group = group_for(program, record);
    if (!group) return;
    program->profiled++;
    group->count++;
    group->failed += record_number(record, "failed");
    group->sampled |= record_number(record, "sampled") != 0;
    group->blocks += extent_count(group->grid);
    group->watched_blocks += record_number(record, "watched");
    group->footprint += record_number(record, "footprint");
    group->leaner_spills += (double)record_number(record, "leaner_spills");
    uint64_t words[COST_WORK_FIELDS];
    struct cost_work work;
    record_numbers(record, "model", words, COST_WORK_FIELDS);
    memcpy(&work, words, sizeof work);
    cost_work_add(&group->work, &work, 1);
    size_t cells = group->map.columns * group->map.rows;
    add_cells(record, "cell_blocks", group->map.blocks, cells);
    add_cells(record, "cell_instructions", group->map.instructions, cells);

    const char *file = "";
    struct line_profile *line = NULL;
    FOR_EACH_ITEM (field, &record->fields) {
        if (strcmp(field->key, "file") == 0) {
            file = field->value;
        } else if (strcmp(field->key, "line") == 0) {
            uint64_t number;
            record_split_numbers(field->value, &number, 1);
            line = launch_profile_line(&program->arena, group, file, (uint32_t)number);
        } else if (line) {
            read_line_field(&program->arena, group, line, field);
        }
    }
}

void records_write_passed_over(struct text *line) {
    record_begin(line, "profile-passed-over");
}

void records_write_copy(struct text *line, enum copy_direction direction, uint64_t bytes,
                        bool pinned) {
    record_begin(line, "profile-copy");
    record_add_number(line, "direction", direction);
    record_add_number(line, "bytes", bytes);
    record_add_number(line, "pinned", pinned);
}

static void add_copy(struct program_profile *program, const struct record *record) {
    uint64_t direction = record_number(record, "direction");
    if (direction >= COPY_DIRECTION_COUNT) return;
    program->copies[direction].count++;
    program->copies[direction].pinned += record_number(record, "pinned");
    program->copies[direction].bytes += record_number(record, "bytes");
}

void program_profile_add(struct program_profile *program, const struct record *record) {
    if (record_is(record, "profile-launch")) add_launch(program, record);
    if (record_is(record, "profile-passed-over")) program->passed_over++;
    if (record_is(record, "profile-copy")) add_copy(program, record);
}
