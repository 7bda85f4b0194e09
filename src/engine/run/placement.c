// Says which threads of the grid a block runs.
//
// Usually those of one block of the launch. Where blocks merge (ssa_merge_blocks) it is one row of
// several neighbours: along it, blockIdx is the first one's, and threadIdx runs on past blockDim.
#include "engine/run/block.h"
#include "engine/run/job.h"

// Enough rows for every worker to take several, before any is made longer than a warp needs.
enum { ROWS_A_WORKER = 8 };

void placement_plan_rows(struct job *job, unsigned workers) {
    const uint32_t *grid = job->launch->grid, *size = job->launch->block;
    unsigned along = job->along = job->kernel->description->merged_axis;
    uint64_t rows = (uint64_t)grid[!along] * size[!along] * grid[2] * size[2];
    uint64_t most = min_u64(ABI_MAX_THREADS / size[along], grid[along]);
    uint64_t wanted = min_u64(rows, UINT32_MAX) * grid[along] / (workers * ROWS_A_WORKER);
    uint64_t whole_warps = WARP_SIZE / min_u64(size[along] & -size[along], WARP_SIZE);
    uint64_t count = max_u64(min_u64(wanted, most) / whole_warps * whole_warps, whole_warps);
    job->merged_blocks = (uint32_t)min_u64(count, most);
    job->rows_across = (uint32_t)divide_up(grid[along], job->merged_blocks);
    job->block_count = rows * job->rows_across;
    job->block_threads = job->merged_blocks * size[along];
}

void placement_number_threads(struct block *block) {
    const struct job *job = block->job;
    uint32_t size[3] = {1, 1, 0}; // of no launch
    size[job->along] = ABI_MAX_THREADS;

    if (!job->merged_blocks) memcpy(size, job->launch->block, sizeof size);
    if (memcmp(block->numbered_for, size, sizeof size) == 0) return;
    memcpy(block->numbered_for, size, sizeof size);
    uint32_t depth = size[2] ? size[2] : 1, (*index)[ABI_MAX_THREADS] = block->abi.thread_index;
    for (uint32_t thread = 0; thread < round_up(size[0] * size[1] * depth, WARP_SIZE); thread++) {
        index[0][thread] = thread % size[0];
        index[1][thread] = thread / size[0] % size[1];
        // Lanes past the end are never on, but rows of them must keep to the known ranges.
        index[2][thread] = thread / size[0] / size[1] % depth;
    }
}

static void find_row(struct block *block, uint64_t index) {
    const struct job *job = block->job;
    const uint32_t *size = job->launch->block;
    struct abi_block *abi = &block->abi;
    unsigned across = !job->along;
    uint64_t row = index / job->rows_across,
             height = (uint64_t)job->launch->grid[across] * size[across];
    uint64_t within = row % height, z = row / height;
    abi->index[job->along] = (uint32_t)(index % job->rows_across) * job->merged_blocks;
    abi->index[across] = (uint32_t)(within / size[across]);
    abi->index[2] = (uint32_t)z / size[2];
    abi->row_thread[across] = (uint32_t)(within % size[across]);
    abi->row_thread[2] = (uint32_t)z % size[2];
}

// Spares the divisions. False if the next row is in other blocks of the grid's height.
static bool step_to_next_row(struct block *block) {
    const struct job *job = block->job;
    struct abi_block *abi = &block->abi;
    unsigned along = job->along;
    if (job->launch->grid[along] - abi->index[along] > job->merged_blocks) {
        abi->index[along] += job->merged_blocks;
        return true;
    }
    abi->index[along] = 0;
    return ++abi->row_thread[!along] < job->launch->block[!along];
}

static uint32_t place_row(struct block *block, uint64_t index, bool follows) {
    const struct job *job = block->job;
    if (!follows || !step_to_next_row(block)) find_row(block, index);
    uint32_t left = job->launch->grid[job->along] - block->abi.index[job->along];
    return (uint32_t)min_u64(job->merged_blocks, left) * job->launch->block[job->along];
}

uint32_t placement_place(struct block *block, uint64_t index) {
    const struct launch *launch = block->job->launch;
    struct abi_block *abi = &block->abi;
    bool follows = block->prepared && index == block->index + 1;
    block->index = index;
    if (block->job->merged_blocks) return place_row(block, index, follows);
    if (follows && ++abi->index[0] < launch->grid[0]) {
        if (++abi->multiprocessor == abi->multiprocessors) abi->multiprocessor = 0;
    } else {
        abi->index[0] = (uint32_t)(index % launch->grid[0]);
        abi->index[1] = (uint32_t)(index / launch->grid[0] % launch->grid[1]);
        abi->index[2] = (uint32_t)(index / launch->grid[0] / launch->grid[1]);
        abi->multiprocessor = (uint32_t)(index % max_u64(launch->multiprocessors, 1));
    }
    return block->job->block_threads;
}

void call_thread_position(const struct warp_call *call, unsigned lane, uint32_t block[3],
                          uint32_t thread[3]) {
    const struct abi_block *abi = &call->warp->block->abi;
    bool merged = call->warp->block->job->merged_blocks;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t index = merged && axis != call->warp->block->job->along
                             ? abi->row_thread[axis]
                             : abi->thread_index[axis][call->warp->index * WARP_SIZE + lane];
        block[axis] = abi->index[axis] + index / abi->size[axis];
        thread[axis] = index % abi->size[axis];
    }
}
