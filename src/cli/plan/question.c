#include "cli/plan/question.h"

#include "device/saturate.h"
#include "report/plan/words.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEADERS = 3, MOST_SHAPES = 128 };

// Without a size, shapes are ranked for a row long enough that edges and waves do not matter.
#define LARGE_SIZE heddle_shape_make(1 << 28, 1, 1)

static bool is_given(struct heddle_shape shape) {
    return shape.x != 0;
}

static struct heddle_shape span_of(struct heddle_shape grid, struct heddle_shape block) {
    return heddle_shape_make(saturating_multiply(grid.x, block.x),
                             saturating_multiply(grid.y, block.y),
                             saturating_multiply(grid.z, block.z));
}

static struct heddle_plan judge(const struct plan_report *report, struct heddle_shape size,
                                struct heddle_shape grid, struct heddle_shape block) {
    return heddle_judge(report->device, &report->kernel.needs,
                        is_given(size) ? size : span_of(grid, block), grid, block);
}

static struct heddle_shape one_wave(const struct plan_report *report, struct heddle_shape block) {
    struct heddle_occupancy occupancy =
        heddle_occupancy_of(report->device, &report->kernel.needs, heddle_shape_count(block));
    return heddle_shape_make(
        max_u64((uint64_t)occupancy.blocks_per_sm * report->device->sm_count, 1), 1, 1);
}

// After the leaders, a shape earns its row by a new power of two, or by being a common habit.
static bool is_instructive(const struct plan_report *report, struct heddle_shape block) {
    uint64_t threads = heddle_shape_count(block);
    if (report->ranked < LEADERS || (block.x == block.y && block.x >= 16 && block.z == 1))
        return true;
    for (size_t i = 0; i < report->ranked; i++)
        if (heddle_shape_count(report->ranking[i].block) == threads) return false;
    return (threads & (threads - 1)) == 0;
}

static void rank(struct plan_report *report, struct heddle_shape size) {
    struct heddle_plan *all = allocate_zeroed(MOST_SHAPES, sizeof *all);
    size_t count = heddle_choose(report->device, &report->kernel.needs, size, all, MOST_SHAPES);
    for (size_t i = 0; i < count && report->ranked < PLAN_RANKED; i++)
        if (is_instructive(report, all[i].block)) report->ranking[report->ranked++] = all[i];
    free(all);
}

static struct heddle_shape block_for(const struct question *question,
                                     const struct plan_report *report) {
    if (is_given(question->block)) return question->block;
    if (is_given(question->grid)) return heddle_grid_for(question->size, question->grid);
    // If no shape is valid, the smallest shows why.
    return report->ranked ? report->ranking[0].block : heddle_shape_make(HEDDLE_WARP_SIZE, 1, 1);
}

static struct heddle_shape grid_for(const struct question *question,
                                    const struct plan_report *report, struct heddle_shape block) {
    if (is_given(question->grid)) return question->grid;
    if (!report->sized) return one_wave(report, block);
    struct heddle_shape grid = heddle_grid_for(question->size, block);
    struct heddle_shape most = report->device->limits.grid;
    if (!report->chosen) return grid;
    return heddle_shape_make(min_u64(grid.x, most.x), min_u64(grid.y, most.y),
                             min_u64(grid.z, most.z));
}

static void find_nearest(struct plan_report *report) {
    struct heddle_shape grid = report->plan.grid, block = report->plan.block;
    struct heddle_shape size = report->plan.size;
    if (!heddle_nearest_valid(report->device, &report->kernel.needs, &grid, &block)) return;
    struct heddle_shape enough = heddle_grid_for(size, block);
    grid = heddle_shape_make(min_u64(grid.x, enough.x), min_u64(grid.y, enough.y),
                             min_u64(grid.z, enough.z));
    report->nearest = judge(report, size, grid, block);
}

static bool require_within(const struct plan_report *report, const char *option,
                           struct heddle_shape position, const char *what,
                           struct heddle_shape extent, struct error *error) {
    if (position.x < extent.x && position.y < extent.y && position.z < extent.z) return true;
    error_set(error, "%s %" PRIu64 ",%" PRIu64 ",%" PRIu64 " lies outside %s of %s", option,
              position.x, position.y, position.z, what, plan_shape_text(report->arena, extent));
    return error_help(error, "positions count from 0");
}

static bool locate_element(struct plan_report *report, struct heddle_shape element,
                           struct error *error) {
    const struct heddle_plan *plan = &report->plan;
    struct heddle_shape span = span_of(plan->grid, plan->block);
    if (report->sized) {
        if (!require_within(report, "--element", element, "the size", plan->size, error))
            return false;
        // In a grid-stride loop, a thread comes back after each whole grid.
        struct heddle_shape first = {element.x % span.x, element.y % span.y, element.z % span.z};
        report->place = heddle_place_of_element(plan->block, first);
        report->place.element = element;
    } else {
        report->place = heddle_place_of_element(plan->block, element);
    }
    return true;
}

static bool locate(const struct question *question, struct plan_report *report,
                   struct error *error) {
    const struct heddle_plan *plan = &report->plan;
    const struct heddle_place *asked = &question->place;
    if (question->locate == LOCATE_ELEMENT) return locate_element(report, asked->element, error);
    struct heddle_shape grid = report->sized ? plan->grid : report->device->limits.grid;
    if (!require_within(report, "--block-index", asked->block, "a grid", grid, error)) return false;
    if (question->locate == LOCATE_THREAD) {
        report->place = heddle_place_of_thread(plan->block, asked->block, asked->thread);
        return require_within(report, "--thread-index", asked->thread, "a block", plan->block,
                              error);
    }
    report->place = heddle_place_of_lane(plan->block, asked->block, asked->warp, asked->lane);
    if (report->place.thread.z < plan->block.z) return true;
    return error_set(error, "--warp %u --lane %u lies outside a block of %" PRIu64 " threads",
                     asked->warp, asked->lane, heddle_shape_count(plan->block));
}

static bool count_clusters(const struct question *question, struct plan_report *report,
                           struct error *error) {
    struct heddle_plan *plan = &report->plan;
    uint32_t blocks = report->kernel.cluster_blocks;
    if (report->device->limits.major < 9) {
        error_set(error, "the %s has no clusters", report->device->title);
        return error_help(error, "they need compute capability 9.0, as --device h100 has");
    }
    if (is_given(question->grid) && plan->grid.x % blocks)
        return error_set(error, "the grid's x is not a multiple of the cluster's %u blocks",
                         blocks);
    plan->grid.x = round_up(plan->grid.x, blocks);
    *plan = judge(report, question->size, plan->grid, plan->block);
    plan->waves = heddle_cluster_waves_of(report->device, plan->occupancy.blocks_per_sm, blocks,
                                          heddle_shape_count(plan->grid));
    return true;
}

static const char *tie_of(const struct plan_kernel *kernel, struct heddle_shape size) {
    if (is_given(kernel->needs.required_block)) return NULL; // which is then the one proposed
    if (kernel->ties[0]) return kernel->ties[0];
    return size.y > 1 && kernel->ties[1] ? kernel->ties[1] : size.z > 1 ? kernel->ties[2] : NULL;
}

bool question_answer(const struct question *question, struct plan_report *report,
                     struct error *error) {
    report->sized = is_given(question->size) || is_given(question->grid);
    report->chosen = !is_given(question->block) && !is_given(question->grid);
    const char *tie = tie_of(&report->kernel, question->size);
    if (tie && report->chosen) {
        report->tie = tie;
        report->plan = (struct heddle_plan){.valid = true};
        return question->locate == LOCATE_NOTHING || error_set(error, "%s", plan_tie_text(report));
    }
    if (!tie && (is_given(question->size) || report->chosen))

        rank(report, report->sized ? question->size : LARGE_SIZE);
    struct heddle_shape block = block_for(question, report);
    report->plan = judge(report, question->size, grid_for(question, report, block), block);
    for (size_t i = 0; i < report->ranked && !report->sized; i++) {
        struct heddle_plan *ranked = &report->ranking[i];
        ranked->grid = one_wave(report, ranked->block);
        ranked->waves =
            heddle_waves_of(report->device, ranked->occupancy.blocks_per_sm, ranked->grid.x);
    }
    if (!report->plan.valid)
        find_nearest(report);
    else if (report->kernel.cluster_blocks && !count_clusters(question, report, error))
        return false;
    report->located = question->locate != LOCATE_NOTHING && report->plan.valid;
    return !report->located || locate(question, report, error);
}
