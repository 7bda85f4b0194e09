// Each unit of a GPU sets a floor under a launch's time, and the highest floors decide it.
#include "device/cost.h"

#include <math.h>
#include <string.h>

void cost_work_add(struct cost_work *sum, const struct cost_work *work, double weight) {
    double sums[COST_WORK_FIELDS], terms[COST_WORK_FIELDS];
    memcpy(sums, sum, sizeof sums);
    memcpy(terms, work, sizeof terms);
    for (size_t i = 0; i < COST_WORK_FIELDS; i++) sums[i] += weight * terms[i];
    memcpy(sum, sums, sizeof sums);
}

struct cost_work cost_work_of_copying(struct heddle_shape size, struct heddle_shape block) {
    const double instructions = 16;
    struct heddle_warp_layout layout = heddle_warp_layout_of(size, block, sizeof(float));
    double blocks = (double)heddle_shape_count(heddle_grid_for(size, block));
    double warps = blocks * layout.warps;
    double lines = warps * layout.lines, sectors = warps * layout.sectors;
    return (struct cost_work){
        .instructions = warps * instructions,
        .load_requests = warps,
        .load_lines = lines,
        .load_sectors = sectors,
        .fetched_lines = lines,
        .fetched_sectors = sectors,
        .store_requests = warps,
        .store_lines = lines,
        .store_sectors = sectors,
        .partial_sectors = layout.sectors > layout.ideal_sectors ? sectors : 0,
        .written_sectors = sectors,
        .path_instructions = blocks * instructions,
        .path_loads = blocks,
    };
}

double cost_launch_us(const struct heddle_device *device, const struct cost_launch *launch) {
    const struct cost_work *work = &launch->work;
    double cycles = fmax(work->instructions / 4, work->load_lines + 2 * work->store_sectors);
    return 4 + fmax(launch->blocks * 0.6e-3, cycles / device->sm_count / device->clock_khz * 1e3);
}

double cost_copy_us(const struct heddle_device *device, uint64_t bytes, bool to_device,
                    bool pinned) {
    (void)device, (void)to_device;
    return 10 + bytes / (pinned ? 25e3 : 10e3);
}
