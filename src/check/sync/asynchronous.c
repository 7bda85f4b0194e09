#include "check/sync/asynchronous.h"
#include "check/sync/stall.h"
#include "ir/windows.h"

#include <stdlib.h>
#include <string.h>

enum { MBARRIER_BYTES = 8 };
#define NO_MBARRIER UINT32_MAX

static struct pending_copies *pending_of(struct watched_block *block, uint32_t thread) {
    if (!block->pending)
        block->pending = allocate_zeroed(block->watch->threads, sizeof *block->pending);
    return &block->pending[thread];
}

void asynchronous_issue(struct watched_block *block, struct stamped_access *access) {
    const struct watch *watch = block->watch;
    const struct abi_site *site = &watch->sites[stamp_site(&watch->layout, access->stamp)];
    if (access->class != WEAK_WRITE) return;
    bool bulk = ptx_has(&site->form, PTX_MOD_BULK);
    access->stamp |= STAMP_PENDING;
    block->unsettled_copies += __builtin_popcount(access->mask);
    FOR_EACH_LANE (lane, bulk ? access->mask : 0)
        LIST_PUSH(NULL, &block->handed,
                  (struct handed_copy){
                      access->stamp + lane, (access->stamp + lane) & ~STAMP_PENDING,
                      (uint32_t)access->addresses[lane], access->size, NO_MBARRIER, true});
    FOR_EACH_LANE (lane, bulk ? 0 : access->mask) {
        struct pending_copies *pending = pending_of(block, thread_of(access->view.warp, lane));
        LIST_PUSH(NULL, &pending->copies,
                  (struct pending_copy){access->stamp + lane, (uint32_t)access->addresses[lane],
                                        access->size, pending->committed_groups});
    }
}

static void complete(struct watched_block *block, const struct handed_copy *copy) {
    if (!copy->size) return;
    history_settle(&block->shared_history, 0, copy->address, copy->size, copy->stamp,
                   copy->settled);
    block->unsettled_copies--;
    block->shared_written = true;
}

// Takes the thread's copies of the groups below `bound`, and completes them or hands them over.
static void settle(struct watched_block *block, uint32_t thread, int64_t bound, uint32_t mbarrier) {
    const struct stamp_layout *layout = &block->watch->layout;
    struct pending_copies *pending = pending_of(block, thread);
    size_t done = 0;
    for (; done < pending->copies.count && pending->copies.items[done].group < bound; done++) {
        const struct pending_copy *copy = &pending->copies.items[done];
        uint64_t now =
            ordering_stamp(&block->ordering, thread / WARP_SIZE, stamp_site(layout, copy->stamp));
        struct handed_copy handed = {
            copy->stamp, now + thread % WARP_SIZE, copy->address, copy->size, mbarrier, false};
        if (mbarrier == NO_MBARRIER)
            complete(block, &handed);
        else
            LIST_PUSH(NULL, &block->handed, handed);
    }
    pending->copies.count -= done;
    if (done)
        memmove(pending->copies.items, pending->copies.items + done,
                pending->copies.count * sizeof *pending->copies.items);
}

static void await_mbarrier(struct watched_block *block, uint32_t mbarrier) {
    FOR_EACH_ITEM (known, &block->awaited_mbarriers)
        if (*known == mbarrier) return;
    LIST_PUSH(NULL, &block->awaited_mbarriers, mbarrier);
}

// Completes the copies handed to the mbarrier, and all plain ones that their threads handed over
// earlier. Those of a `covered` thread are complete in any case.
static void complete_handed(struct watched_block *block, uint32_t mbarrier, bool *covered) {
    struct handed_copy *first = block->handed.items, *end = first + block->handed.count,
                       *kept = end;
    for (struct handed_copy *copy = end; copy != first;) {
        copy--;
        bool *thread_covered = &covered[stamp_thread(copy->stamp)];
        *thread_covered |= copy->mbarrier == mbarrier && !copy->bulk;
        if (copy->bulk ? copy->mbarrier == mbarrier : *thread_covered)
            complete(block, copy);
        else
            *--kept = *copy;
    }
    block->handed.count = end - kept;
    memmove(first, kept, block->handed.count * sizeof *first);
}

static void pass_mbarrier(struct watched_block *block, uint32_t mbarrier) {
    FOR_EACH_ITEM (known, &block->awaited_mbarriers) {
        if (*known != mbarrier) continue;
        *known = block->awaited_mbarriers.items[--block->awaited_mbarriers.count];
        if (block->handed.count) complete_handed(block, mbarrier, (bool[STAMP_THREAD_MASK + 1]){0});
        return;
    }
}

// A thread may also wait for what it has handed over, by its groups.
static void take_back(struct watched_block *block, uint32_t warp, uint32_t mask) {
    if (!block->handed.count) return;
    bool covered[STAMP_THREAD_MASK + 1] = {0}, any = false;
    FOR_EACH_LANE (lane, mask) {
        struct pending_copies *pending = pending_of(block, thread_of(warp, lane));
        any |= covered[thread_of(warp, lane)] = pending->has_handed;
        pending->has_handed = false;
    }
    if (any) complete_handed(block, NO_MBARRIER, covered);
}

static uint32_t mbarrier_of(const struct abi_site *site, const union abi_lanes *sources,
                            unsigned source, uint32_t lane) {
    return site->wide_sources >> source & 1 ? sources[source].wide[lane] % RANK_BYTES
                                            : sources[source].narrow[lane] % RANK_BYTES;
}

static void hand_over(struct watched_block *block, uint32_t thread, uint32_t mbarrier) {
    settle(block, thread, INT64_MAX, mbarrier);
    LIST_PUSH(NULL, &block->handed, (struct handed_copy){.stamp = thread, .mbarrier = mbarrier});
    pending_of(block, thread)->has_handed = true;
    await_mbarrier(block, mbarrier);
}

// An arrival releases to the mbarrier, and a wait that succeeds acquires from it.
static void signal_mbarrier(struct watched_block *block, uint32_t warp, uint32_t mask,
                            const struct abi_site *site, const union abi_lanes *sources,
                            unsigned source, bool arrives) {
    uint64_t addresses[WARP_SIZE];
    FOR_EACH_LANE (lane, mask) {
        addresses[lane] = mbarrier_of(site, sources, source, lane);
        if (!arrives) pass_mbarrier(block, (uint32_t)addresses[lane]);
    }
    struct signal_access access = {warp, mask,        addresses,         MBARRIER_BYTES / 2,
                                   true, SCOPE_BLOCK, watch_owner(block)};
    if (arrives)
        ordering_release(&block->ordering, &access, true);
    else
        ordering_acquire(&block->ordering, &access);
}

static void copy_done(struct watched_block *block, uint32_t warp, uint32_t mask,
                      const struct abi_site *site, const union abi_lanes *sources) {
    const struct ptx_form *form = &site->form;
    if (ptx_has(form, PTX_MOD_BULK)) return;
    if (ptx_has(form, PTX_MOD_MBARRIER)) {
        FOR_EACH_LANE (lane, mask)
            hand_over(block, thread_of(warp, lane), mbarrier_of(site, sources, 0, lane));
        signal_mbarrier(block, warp, mask, site, sources, 0, true);
        return;
    }
    bool all = ptx_has(form, PTX_MOD_WAIT_ALL);
    bool commits = ptx_has(form, PTX_MOD_COMMIT_GROUP), waits = ptx_has(form, PTX_MOD_WAIT_GROUP);
    if (all || waits) take_back(block, warp, mask);
    FOR_EACH_LANE (lane, all || commits || waits ? mask : 0) {
        uint32_t thread = thread_of(warp, lane);
        int64_t groups = pending_of(block, thread)->committed_groups += commits;
        if (!commits)
            settle(block, thread, all ? INT64_MAX : groups - sources->narrow[lane], NO_MBARRIER);
    }
}

void asynchronous_done(struct watched_block *block, uint32_t warp, uint32_t mask,
                       const struct abi_site *site, const union abi_lanes *sources,
                       const union abi_lanes *results) {
    const struct ptx_form *form = &site->form;
    if (form->opcode == PTX_OP_CP) {
        copy_done(block, warp, mask, site, sources);
    } else if (ptx_has(form, PTX_MOD_TEST_WAIT) || ptx_has(form, PTX_MOD_TRY_WAIT)) {
        stall_note_read(block, site, thread_of(warp, __builtin_ctz(mask)), NULL);
        uint32_t passed = 0;
        FOR_EACH_LANE (lane, mask) passed |= (results->narrow[lane] & 1) << lane;
        signal_mbarrier(block, warp, passed, site, sources, 0, false);
    }
}

void asynchronous_mbarrier_told(void *context, uint32_t thread, const struct abi_site *site,
                                void *owning, uint32_t address) {
    struct watched_block *block = context, *owner = owning;
    const struct ptx_form *form = &site->form;
    if (ptx_has(form, PTX_MOD_EXPECT_TX) && !ptx_has(form, PTX_MOD_ARRIVE) &&
        !ptx_has(form, PTX_MOD_ARRIVE_DROP))
        return;
    for (size_t i = owner->handed.count; i-- && owner->handed.items[i].mbarrier == NO_MBARRIER;) {
        owner->handed.items[i].mbarrier = address;
        await_mbarrier(owner, address);
    }
    uint64_t addresses[WARP_SIZE];
    addresses[thread % WARP_SIZE] = address;
    struct signal_access access = {
        thread / WARP_SIZE, 1U << thread % WARP_SIZE, addresses, MBARRIER_BYTES / 2, true,
        SCOPE_BLOCK,        watch_owner(owner)};
    ordering_release(&block->ordering, &access, true);
}

void asynchronous_end_block(struct watched_block *block) {
    for (uint32_t thread = 0; block->pending && thread < block->watch->threads; thread++)
        free(block->pending[thread].copies.items);
    free(block->pending);
    free(block->handed.items);
    free(block->awaited_mbarriers.items);
}
