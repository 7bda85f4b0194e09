// The numbers behind a plan's pictures.
#include "report/plan/words.h"

struct plan_curve_range plan_curve_range(const struct plan_report *report, enum plan_curve curve) {
    const struct heddle_limits *limits = &report->device->limits;
    const struct heddle_kernel *needs = &report->kernel.needs;
    if (curve == CURVE_THREADS)
        return (struct plan_curve_range){"threads in a block",
                                         heddle_shape_count(report->plan.block),
                                         limits->threads_per_block};
    if (curve == CURVE_REGISTERS)
        return (struct plan_curve_range){"registers a thread", needs->registers,
                                         limits->registers_per_thread};
    return (struct plan_curve_range){"shared memory", needs->static_shared + needs->dynamic_shared,
                                     limits->shared_per_block_opt_in};
}

double plan_curve_at(const struct plan_report *report, enum plan_curve curve, uint64_t value) {
    struct heddle_kernel needs = report->kernel.needs;
    uint64_t threads = curve == CURVE_THREADS ? value : heddle_shape_count(report->plan.block);
    if (curve == CURVE_REGISTERS) needs.registers = (uint32_t)value;
    if (curve == CURVE_SHARED) {
        needs.static_shared = 0;
        needs.dynamic_shared = value;
    }
    if (needs.max_threads && threads > needs.max_threads) return 0;
    return heddle_occupancy_of(report->device, &needs, threads).fraction;
}

uint64_t plan_sampled(uint64_t cell, uint64_t cells, uint64_t count) {
    return cells <= 1 ? 0 : (uint64_t)((unsigned __int128)cell * (count - 1) / (cells - 1));
}

static double side_fill(uint64_t size, uint64_t block, uint64_t index) {
    uint64_t start = block * index;
    return start >= size ? 0 : (double)min_u64(size - start, block) / (double)block;
}

double plan_block_fill(const struct heddle_plan *plan, struct heddle_shape block) {
    return side_fill(plan->size.x, plan->block.x, block.x) *
           side_fill(plan->size.y, plan->block.y, block.y) *
           side_fill(plan->size.z, plan->block.z, block.z);
}
