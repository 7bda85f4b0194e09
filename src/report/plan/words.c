// Names the parts of a plan, and gives the reasons for a ranking.
#include "report/plan/words.h"
#include "report/limiters.h"

#include <inttypes.h>
#include <string.h>

// 1, 2 or 3: up to the last side that is not 1.
static unsigned rank_of(struct heddle_shape shape) {
    return shape.z != 1 ? 3 : shape.y != 1 ? 2 : 1;
}

unsigned plan_dimensions(const struct heddle_plan *plan) {
    return max_u64(rank_of(plan->size), max_u64(rank_of(plan->grid), rank_of(plan->block)));
}

const char *plan_shape_text(struct arena *arena, struct heddle_shape shape) {
    const uint64_t sides[] = {shape.x, shape.y, shape.z};
    const char *text = "";
    for (unsigned i = 0; i < rank_of(shape); i++)
        text = arena_format(arena, "%s%s%" PRIu64, text, i ? "x" : "", sides[i]);
    return text;
}

const char *plan_launch_text(const struct plan_report *report, const struct heddle_plan *plan) {
    struct arena *arena = report->arena;
    struct heddle_shape grid = plan->grid, block = plan->block;
    uint64_t shared = report->kernel.needs.dynamic_shared;
    return arena_format(arena, "<<<%s, %s%s>>>", units_dim3(grid.x, grid.y, grid.z).text,
                        units_dim3(block.x, block.y, block.z).text,
                        shared ? arena_format(arena, ", %" PRIu64, shared) : "");
}

const char *plan_device_text(const struct plan_report *report) {
    const struct heddle_device *device = report->device;
    return arena_format(report->arena, "%s, compute capability %u.%u, %u SM%s%s%s", device->title,
                        device->limits.major, device->limits.minor, device->sm_count,
                        plural(device->sm_count), device->model ? " as on " : "",
                        device->model ? device->model : "");
}

static const char *origin_text(struct arena *arena, const struct plan_kernel *kernel) {
    if (strcmp(kernel->origin, "options") == 0) return "as given";
    if (strcmp(kernel->origin, "estimate") != 0)
        return arena_format(arena, "from %s for sm_%u",
                            strcmp(kernel->origin, "ptxas") == 0 ? "ptxas" : "machine code",
                            kernel->architecture);
    if (!kernel->architecture) return "an estimate from the PTX";
    return arena_format(arena, "an estimate from code for sm_%u", kernel->architecture);
}

const char *plan_kernel_text(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_kernel *needs = &report->kernel.needs;
    const char *text = "registers not given (--registers), so taken to be few";
    if (needs->registers)
        text = arena_format(arena, "%u registers a thread (%s)", needs->registers,
                            origin_text(arena, &report->kernel));
    if (needs->static_shared + needs->dynamic_shared)
        text = arena_format(arena, "%s, %" PRIu64 " bytes of shared memory", text,
                            needs->static_shared + needs->dynamic_shared);
    if (needs->barriers)
        text =
            arena_format(arena, "%s, %u barrier%s", text, needs->barriers, plural(needs->barriers));
    if (needs->max_threads)
        text = arena_format(arena, "%s, launch bounds of %u threads", text, needs->max_threads);
    if (report->kernel.local_bytes)
        text =
            arena_format(arena, "%s, %u bytes of local memory", text, report->kernel.local_bytes);
    return text;
}

const char *plan_violation_text(struct arena *arena, const struct heddle_violation *violation) {
    char text[256];
    heddle_violation_text(violation, text, sizeof text);
    return arena_string(arena, text, strlen(text));
}

const char *plan_remedy_text(const struct plan_report *report) {
    struct arena *arena = report->arena;
    const struct heddle_limits *limits = &report->device->limits;
    const struct heddle_kernel *needs = &report->kernel.needs;
    if (report->nearest.valid)
        return arena_format(arena, "the nearest valid launch is %s%s",
                            plan_launch_text(report, &report->nearest),
                            report->nearest.covers ? "" : ", with a grid-stride loop");
    if (needs->registers > limits->registers_per_thread)
        return arena_format(arena, "no shape is valid: compile with -maxrregcount=%u or less",
                            limits->registers_per_thread);
    if (needs->static_shared > limits->shared_per_block)
        return "no shape is valid: declare the arrays `extern __shared__`, or make them smaller";
    if (needs->static_shared + needs->dynamic_shared > limits->shared_per_block_opt_in)
        return arena_format(arena, "no shape is valid: use at most %u bytes of shared memory",
                            limits->shared_per_block_opt_in);
    return "no shape is valid: the kernel itself must ask for less";
}

bool plan_needs_opt_in(const struct plan_report *report) {
    const struct heddle_kernel *needs = &report->kernel.needs;
    return needs->static_shared + needs->dynamic_shared > report->device->limits.shared_per_block;
}

static const char *merits(const struct plan_report *report, const struct heddle_plan *plan) {
    const char *warps = plan->block.x % HEDDLE_WARP_SIZE == 0 ? "whole warps along x"
                                                              : "few idle lanes at the edge";
    const char *filling = "least lost to uneven waves";
    if (report->kernel.needs.barriers && plan->occupancy.blocks_per_sm > 2)
        filling = "other blocks run while one waits at a barrier";
    else if (!report->sized)
        filling = "blocks neither small nor large";
    else if (plan->waves.whole <= 1)
        filling = "spread over the SMs in one wave";
    else if (plan->concerns[HEDDLE_UNEVEN_WAVES] < 0.01)
        filling = "fills the SMs evenly";
    return arena_format(report->arena, "%s; %s", warps, filling);
}

static const char *concern_text(const struct plan_report *report, const struct heddle_plan *plan,
                                enum heddle_concern concern) {
    struct arena *arena = report->arena;
    uint64_t blocks = heddle_shape_count(plan->grid);
    switch (concern) {
    case HEDDLE_IDLE_THREADS:
        if (plan->layout.idle_lanes)
            return arena_format(arena, "each block has %u idle lanes", plan->layout.idle_lanes);
        return arena_format(arena, "%" PRIu64 " threads lie past the edge",
                            plan->threads_past_edge);
    case HEDDLE_SPLIT_WARPS:
        return arena_format(arena, "a warp touches %.3g cache lines", plan->layout.lines);
    case HEDDLE_LOW_OCCUPANCY:
        return arena_format(arena, "occupancy is limited by %s",
                            limiters_text(arena, &plan->occupancy));
    case HEDDLE_UNEVEN_WAVES:
        if (blocks < report->device->sm_count)
            return arena_format(arena, "only %" PRIu64 " of %u SMs get a block", blocks,
                                report->device->sm_count);
        if (plan->waves.whole == 1) return "some SMs get more blocks than others";
        return arena_format(arena, "the last wave is %.0f%% full", 100 * plan->waves.last_fill);
    case HEDDLE_SMALL_BLOCKS: return "there are more blocks to start, each with little to do";
    case HEDDLE_LARGE_BLOCKS: return "large blocks keep their place until their slowest warp ends";
    case HEDDLE_BARRIER_WAITS: return "fewer other blocks can run during a barrier";
    default: return "the kernel needs a grid-stride loop";
    }
}

const char *plan_reason_text(const struct plan_report *report, const struct heddle_plan *plan) {
    const struct heddle_plan *best = &report->ranking[0];
    if (plan == best) return merits(report, plan);
    if (plan->layout.idle_lanes > best->layout.idle_lanes)
        return concern_text(report, plan, HEDDLE_IDLE_THREADS);
    enum heddle_concern worst = 0;
    double excess[HEDDLE_CONCERN_COUNT];
    for (unsigned concern = 0; concern < HEDDLE_CONCERN_COUNT; concern++) {
        excess[concern] = (1 + plan->concerns[concern]) / (1 + best->concerns[concern]);
        if (excess[concern] > excess[worst]) worst = concern;
    }
    return plan->cost <= best->cost * 1.004 ? "as good" : concern_text(report, plan, worst);
}
