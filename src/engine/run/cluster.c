// Clusters. One thread runs all the blocks of a cluster in turn, so nothing here needs a lock.
#include "engine/run/block.h"
#include "engine/run/job.h"

#include <stdlib.h>

uint64_t cluster_block_index(const struct job *job, uint64_t cluster, uint32_t rank) {
    const struct launch *launch = job->launch;
    uint64_t index = 0, pitch = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t size = launch->cluster[axis], given_in = launch->only_blocks ? 1 : size;
        uint64_t across = launch->grid[axis] / given_in, start = cluster % across * given_in;
        index += (start - start % size + rank % size) * pitch;
        pitch *= launch->grid[axis];
        cluster /= across;
        rank /= size;
    }
    return index;
}

static int compare_indices(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

bool cluster_is_first_chosen(const struct job *job, uint64_t block_index) {
    const struct launch *launch = job->launch;
    for (uint32_t rank = 0;; rank++) {
        uint64_t member = cluster_block_index(job, block_index, rank);
        if (bsearch(&member, launch->only_blocks, launch->only_block_count, sizeof member,
                    compare_indices))
            return member == block_index;
    }
}

bool cluster_leave(struct block *block) {
    bool is_last = true;
    for (uint32_t rank = 0; rank < block->job->cluster_blocks; rank++) {
        struct block *member = block->members[rank];
        if (!member || member == block) continue;
        member->members[block->rank] = NULL;
        is_last = false;
    }
    for (uint32_t i = 0; block->has_cluster_arrivals && i < ABI_MAX_WARPS; i++)
        block->warps[i].at_cluster = 0;
    block->has_cluster_arrivals = false;
    block->members[block->rank] = NULL;
    return is_last;
}

static bool has_arrived(const struct block *block) {
    for (const struct warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        uint32_t live = block->fast ? ~block->abi.exited[warp->index] : warp->state->live;
        if (live & ~warp->at_cluster) return false;
    }
    return block->has_cluster_arrivals;
}

bool cluster_open_barrier(const struct block *block) {
    struct block *const *members = block->members, *const *end =
                                                       members + block->job->cluster_blocks;
    for (struct block *const *member = members; member < end; member++)
        if (*member && !has_arrived(*member)) return false;
    bool opened = false;
    for (struct block *const *member = members; member < end; member++) {
        if (!*member) continue;
        for (uint32_t i = 0; i < (*member)->warp_count; i++) (*member)->warps[i].at_cluster = 0;
        (*member)->has_cluster_arrivals = false;
        if ((*member)->observer->cluster_met) (*member)->observer->cluster_met((*member)->watch);
        opened = true;
    }
    return opened;
}

void cluster_arrive(const struct warp_call *call) {
    call->warp->at_cluster |= call->mask;
    call->warp->block->has_cluster_arrivals = true;
}

void cluster_test(const struct warp_call *call) {
    FOR_EACH_LANE (lane, call->mask)
        call_set_result(call, 0, lane, !(call->warp->at_cluster >> lane & 1));
}

struct block *cluster_owner(const struct warp_call *call, unsigned lane, uint64_t address) {
    struct block *block = call->warp->block;
    const struct ptx_form *form = &call->site->form;
    uint32_t count = block->job->cluster_blocks,
             rank = (uint8_t)((address >> RANK_SHIFT) + block->rank);
    bool may_reach =
        block->running->description->maps_ranks || ptx_has(form, PTX_MOD_MULTICAST_CLUSTER);
    if (rank == block->rank || count == 1 || !may_reach) return block;
    if (form->space == PTX_SHARED && !ptx_has(form, PTX_MOD_SHARED_CLUSTER) &&
        !ptx_has(form, PTX_MOD_CLUSTER))
        call_fault(call, lane, LAUNCH_ILLEGAL_INSTRUCTION,
                   "gives %s an address in another block, which needs .shared::cluster",
                   ptx_form_name(form).text);
    if (rank >= count)
        call_fault(call, lane, LAUNCH_OUTSIDE_CLUSTER,
                   "uses the shared memory of block %u of a cluster that has %u", rank, count);
    struct block *owner = block->members[rank];
    if (!owner)
        call_fault(call, lane, LAUNCH_OUTSIDE_CLUSTER,
                   "uses the shared memory of block %u of its cluster, which has exited: call "
                   "cluster.sync() before any block returns",
                   rank);
    if (address % RANK_BYTES >= round_up(owner->abi.shared_bytes, 128))
        call_fault(call, lane, LAUNCH_OUTSIDE_CLUSTER,
                   "uses an address past the shared memory of block %u of its cluster", rank);
    return owner;
}

uint64_t call_in_block(const struct warp_call *call, uint64_t address, unsigned rank) {
    const struct block *block = call->warp->block;
    uint32_t field = block->running->description->maps_ranks ? rank : rank - block->rank;
    return (uint32_t)(address % RANK_BYTES + (field << RANK_SHIFT));
}

uint64_t call_own_shared(const struct warp_call *call) {
    return call_in_block(call, 0, call->warp->block->rank);
}

void call_tell_mbarrier(const struct warp_call *call, unsigned lane, uint64_t address) {
    const struct block *block = call->warp->block;
    if (!block->observer->mbarrier_told) return;
    block->observer->mbarrier_told(block->watch, call->warp->index * WARP_SIZE + lane, call->site,
                                   cluster_owner(call, lane, (uint32_t)address)->watch,
                                   address % RANK_BYTES);
}
