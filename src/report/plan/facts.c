// The rows of a plan's tables, and its advice.
#include "report/limiters.h"
#include "report/plan/words.h"

#include <inttypes.h>

#define ADD_ROW(arena, rows, ...) LIST_PUSH(arena, &(rows)->list, ((struct plan_row){__VA_ARGS__}))

static const char *number(struct arena *arena, uint64_t value) {
    return value == UINT64_MAX ? "over 2^64" : arena_format(arena, "%" PRIu64, value);
}

static const char *counted(struct arena *arena, uint64_t count, const char *noun) {
    return arena_format(arena, "%s %s%s", number(arena, count), noun, plural(count));
}

static void add_shapes(struct plan_rows *rows, const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_plan *plan = &report->plan;
    const char *blocks = counted(arena, heddle_shape_count(plan->grid), "block");
    ADD_ROW(arena, rows,
            .cells = {"grid", plan_shape_text(arena, plan->grid),
                      report->sized ? blocks : "one full wave, as no --size was given"});
    uint32_t idle = plan->layout.idle_lanes;
    ADD_ROW(arena, rows,
            .cells = {"block", plan_shape_text(arena, plan->block),
                      arena_format(arena, "%s in %s, with %s",
                                   counted(arena, heddle_shape_count(plan->block), "thread"),
                                   counted(arena, plan->layout.warps, "warp"),
                                   idle ? counted(arena, idle, "idle lane") : "no idle lanes")},
            .marked = idle > 0);
}

static void add_coverage(struct plan_rows *rows, const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_plan *plan = &report->plan;
    const struct heddle_warp_layout *layout = &plan->layout;
    ADD_ROW(
        arena, rows,
        .cells = {"past the edge", number(arena, plan->threads_past_edge),
                  arena_format(arena, "of %s (%.3g%%)", counted(arena, plan->threads, "thread"),
                               100.0 * (double)plan->threads_past_edge / (double)plan->threads)});
    bool wasteful = layout->sectors > 1.01 * layout->ideal_sectors;
    ADD_ROW(arena, rows,
            .cells = {"a warp spans", counted(arena, layout->rows, "row"),
                      arena_format(arena,
                                   "%s: its floats take %.3g sectors (ideally %.3g) in %.3g "
                                   "cache line%s",
                                   wasteful ? "partly coalesced" : "coalesced", layout->sectors,
                                   layout->ideal_sectors, layout->lines, plural(layout->lines))},
            .marked = layout->sectors > 1.3 * layout->ideal_sectors);
}

static void add_occupancy(struct plan_rows *rows, const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_occupancy *occupancy = &report->plan.occupancy;
    ADD_ROW(
        arena, rows,
        .cells = {"resident", counted(arena, occupancy->blocks_per_sm, "block"),
                  arena_format(arena, "per SM, with %u of its %u warps", occupancy->warps_per_sm,
                               report->device->limits.threads_per_sm / HEDDLE_WARP_SIZE)});
    ADD_ROW(arena, rows,
            .cells = {"occupancy", arena_format(arena, "%.3g%%", 100 * occupancy->fraction),
                      arena_format(arena, "limited by %s", limiters_text(arena, occupancy))},
            .marked = occupancy->fraction <= 0.5);
}

static void add_waves(struct plan_rows *rows, const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_waves *waves = &report->plan.waves;
    ADD_ROW(arena, rows,
            .cells = {"waves",
                      arena_format(arena, waves->count < 0.01 ? "%.1g" : "%.2f", waves->count),
                      arena_format(arena, "of %s; the last is %.3g%% full (%s)",
                                   counted(arena, waves->blocks_per_wave, "block"),
                                   100 * waves->last_fill,
                                   counted(arena, waves->last_blocks, "block"))},
            .marked = waves->whole <= 4 && waves->last_fill < 0.5);
}

struct plan_rows plan_facts(const struct plan_report *report) {
    struct plan_rows rows = {0};
    add_shapes(&rows, report);
    if (report->sized) add_coverage(&rows, report);
    add_occupancy(&rows, report);
    if (report->sized) add_waves(&rows, report);
    return rows;
}

static const char *position_text(const struct plan_report *report, struct heddle_shape position) {
    const uint64_t sides[] = {position.x, position.y, position.z};
    unsigned dimensions = min_u64(plan_dimensions(&report->plan), COUNT_OF(sides));
    const char *text = number(report->arena, position.x);
    for (unsigned i = 1; i < dimensions; i++)
        text = arena_format(report->arena, "%s, %" PRIu64, text, sides[i]);
    return dimensions == 1 ? text : arena_format(report->arena, "(%s)", text);
}

// Such as "number 6405 = 10 * 640 + 5".
static const char *numbering(const struct plan_report *report, struct heddle_shape extent,
                             struct heddle_shape at) {
    struct arena *arena = report->arena;
    unsigned dimensions = plan_dimensions(&report->plan);
    const char *result = number(arena, heddle_flatten(extent, at));
    if (dimensions == 1) return arena_format(arena, "of %" PRIu64, extent.x);
    const char *row = number(arena, at.y);
    if (dimensions == 3)
        row = arena_format(arena, "(%" PRIu64 " * %" PRIu64 " + %s)", at.z, extent.y, row);
    return arena_format(arena, "number %s = %s * %" PRIu64 " + %" PRIu64, result, row, extent.x,
                        at.x);
}

struct plan_rows plan_place_facts(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_plan *plan = &report->plan;
    const struct heddle_place *place = &report->place;
    struct heddle_shape element = place->element;
    bool inside = element.x < plan->size.x && element.y < plan->size.y && element.z < plan->size.z;
    const char *element_detail = !report->sized ? "blockIdx * blockDim + threadIdx"
                                 : inside       ? numbering(report, plan->size, element)
                                                : "past the edge: the guard must stop this thread";
    uint64_t thread = heddle_flatten(plan->block, place->thread);
    struct plan_rows rows = {0};
    ADD_ROW(arena, &rows, .cells = {"element", position_text(report, element), element_detail},
            .marked = report->sized && !inside);
    ADD_ROW(arena, &rows,
            .cells = {"blockIdx", position_text(report, place->block),
                      report->sized ? numbering(report, plan->grid, place->block) : ""});
    ADD_ROW(arena, &rows,
            .cells = {"threadIdx", position_text(report, place->thread),
                      numbering(report, plan->block, place->thread)});
    ADD_ROW(arena, &rows,
            .cells = {"warp", number(arena, place->warp),
                      arena_format(arena, "%" PRIu64 " / 32", thread)});
    ADD_ROW(arena, &rows,
            .cells = {"lane", number(arena, place->lane),
                      arena_format(arena, "%" PRIu64 " %% 32", thread)});
    return rows;
}

static void add_limit(struct arena *arena, struct plan_rows *rows, const char *name, uint64_t asked,
                      uint64_t most) {
    if (asked == 0 || most == 0) return;
    ADD_ROW(arena, rows, .cells = {name, number(arena, asked), number(arena, most)},
            .marked = asked > most);
}

static void add_shape_limit(struct arena *arena, struct plan_rows *rows, const char *name,
                            struct heddle_shape asked, struct heddle_shape most) {
    ADD_ROW(arena, rows,
            .cells = {name, plan_shape_text(arena, asked), plan_shape_text(arena, most)},
            .marked = asked.x > most.x || asked.y > most.y || asked.z > most.z);
}

struct plan_rows plan_limit_rows(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_limits *limits = &report->device->limits;
    const struct heddle_kernel *needs = &report->kernel.needs;
    const struct heddle_plan *plan = &report->plan;
    uint64_t threads = heddle_shape_count(plan->block);
    struct heddle_kernel registers_alone = {.registers = needs->registers};
    struct plan_rows rows = {0};
    add_limit(arena, &rows, "threads in a block", threads, limits->threads_per_block);
    add_limit(arena, &rows, "... by launch bounds", threads, needs->max_threads);
    if (needs->registers)
        add_limit(arena, &rows, "... by registers", threads,
                  heddle_max_block_threads(report->device, &registers_alone));
    add_shape_limit(arena, &rows, "block shape", plan->block, limits->block);
    add_shape_limit(arena, &rows, "grid shape", plan->grid, limits->grid);
    add_limit(arena, &rows, "registers a thread", needs->registers, limits->registers_per_thread);
    add_limit(arena, &rows, "static shared bytes", needs->static_shared, limits->shared_per_block);
    add_limit(arena, &rows, "all shared bytes", needs->static_shared + needs->dynamic_shared,
              limits->shared_per_block_opt_in);
    return rows;
}

struct plan_rows plan_resource_rows(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_limits *limits = &report->device->limits;
    const struct heddle_occupancy *occupancy = &report->plan.occupancy;
    const struct {
        const char *name;
        uint64_t taken, total;
    } resources[HEDDLE_RESOURCE_COUNT] = {
        [HEDDLE_THREADS] = {"threads", report->plan.layout.warps * HEDDLE_WARP_SIZE,
                            limits->threads_per_sm},
        [HEDDLE_BLOCKS] = {"blocks", 1, limits->blocks_per_sm},
        [HEDDLE_REGISTERS] = {"registers", occupancy->registers_per_block,
                              limits->registers_per_sm},
        [HEDDLE_SHARED_MEMORY] = {limits->shared_reserved ? "shared memory + 1 KB"
                                                          : "shared memory",
                                  occupancy->shared_per_block, limits->shared_per_sm},
        [HEDDLE_BARRIERS] = {"barriers", report->kernel.needs.barriers, limits->barriers_per_sm},
    };
    struct plan_rows rows = {0};
    for (unsigned i = 0; i < HEDDLE_RESOURCE_COUNT; i++)
        if (occupancy->allowed[i] != HEDDLE_UNLIMITED)
            ADD_ROW(arena, &rows,
                    .cells = {resources[i].name, number(arena, resources[i].taken),
                              number(arena, resources[i].total),
                              number(arena, occupancy->allowed[i])},
                    .marked = occupancy->limiters >> i & 1);
    return rows;
}

// Says how far to cut registers or shared memory for more occupancy, if that alone would do it.
static void advise_saving(struct plan_rows *rows, const struct plan_report *report,
                          enum plan_curve curve, const char *unit) {
    double now = report->plan.occupancy.fraction;
    if (plan_curve_at(report, curve, 1) <= now) return;
    uint64_t enough = 1, too_much = plan_curve_range(report, curve).now;
    while (too_much - enough > 1) {
        uint64_t middle = (enough + too_much) / 2;
        *(plan_curve_at(report, curve, middle) > now ? &enough : &too_much) = middle;
    }
    ADD_ROW(
        report->arena, rows,
        .cells = {"help", arena_format(report->arena,
                                       "with at most %" PRIu64 " %s, occupancy would be %.3g%%",
                                       enough, unit, 100 * plan_curve_at(report, curve, enough))});
}

static bool may_depend_on_shape(const struct heddle_kernel *needs) {
    return needs->static_shared || needs->dynamic_shared || needs->barriers;
}

static void advise_shape(struct plan_rows *rows, const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_plan *plan = &report->plan, *best = &report->ranking[0];
    if (!plan->covers)
        ADD_ROW(arena, rows,
                .cells = {"warning", "some elements get no thread of their own, so the kernel "
                                     "needs a grid-stride loop"});
    if (plan->wide_indices && report->sized)
        ADD_ROW(arena, rows, .cells = {"warning", "an `int` index would overflow: use size_t"});
    if (!report->chosen && report->sized && report->ranked && plan->covers &&
        !may_depend_on_shape(&report->kernel.needs) && plan->cost > 1.05 * best->cost)
        ADD_ROW(arena, rows,
                .cells = {"help", arena_format(arena, "%s may be faster; with yours, %s",
                                               plan_launch_text(report, best),
                                               plan_reason_text(report, plan))});
}

const char *plan_tie_text(const struct plan_report *report) {
    return arena_format(
        report->arena,
        "no block is proposed for %s, which may be right for one shape only: it %s. "
        "Give that shape as --block to have it judged",
        report->kernel.name, report->tie);
}

struct plan_rows plan_advice(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_kernel *needs = &report->kernel.needs;
    struct plan_rows rows = {0};
    if (!report->plan.valid) return rows;
    advise_shape(&rows, report);
    if (plan_needs_opt_in(report))
        ADD_ROW(arena, &rows,
                .cells = {"warning",
                          arena_format(arena,
                                       "beyond 48 KB of shared memory, the launch fails unless you "
                                       "first call cudaFuncSetAttribute(kernel, "
                                       "cudaFuncAttributeMaxDynamicSharedMemorySize, %" PRIu64 ")",
                                       needs->dynamic_shared)});
    advise_saving(&rows, report, CURVE_REGISTERS, "registers a thread");
    advise_saving(&rows, report, CURVE_SHARED, "bytes of shared memory");
    ADD_ROW(arena, &rows,
            .cells = {"note", "full occupancy is not top speed. On an H100, blocks of 32x4 fill "
                              "every SM, yet scale a large image 39% slower than 64x4. `heddle "
                              "tune` measures your own kernel."});
    return rows;
}
