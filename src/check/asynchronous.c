#include "check/asynchronous.h"
#include "analysis/windows.h"
#include "check/stall.h"

#include <stdlib.h>
#include <string.h>

enum { MBARRIER_BYTES = 8, BULK_MBARRIER_SOURCE = 3 };

static struct pending_copies *pending_of(struct watched_block *block, uint32_t thread) {
    if (!block->pending)
        block->pending = allocate_zeroed(block->watch->threads, sizeof *block->pending);
    return &block->pending[thread];
}

void asynchronous_issue(struct watched_block *block, struct stamped_access *access) {
    const struct watch *watch = block->watch;
    const struct abi_site *site = &watch->sites[stamp_site(&watch->layout, access->stamp)];
    if (access->class != WEAK_WRITE || ptx_has(&site->form, PTX_MOD_BULK)) return;
    access->stamp |= STAMP_PENDING;
    FOR_EACH_LANE (lane, access->mask) {
        struct pending_copies *pending = pending_of(block, thread_of(access->view.warp, lane));
        LIST_PUSH(NULL, &pending->copies,
                  (struct pending_copy){access->stamp + lane, (uint32_t)access->addresses[lane],
                                        access->size, pending->committed_groups});
    }
}

// Completes the thread's copies of the groups below `bound`.
static void settle(struct watched_block *block, uint32_t thread, int64_t bound) {
    const struct stamp_layout *layout = &block->watch->layout;
    struct pending_copies *pending = pending_of(block, thread);
    size_t done = 0;
    for (; done < pending->copies.count && pending->copies.items[done].group < bound; done++) {
        const struct pending_copy *copy = &pending->copies.items[done];
        uint64_t settled =
            ordering_stamp(&block->ordering, thread / WARP_SIZE, stamp_site(layout, copy->stamp));
        history_settle(&block->shared_history, 0, copy->address, copy->size, copy->stamp,
                       settled + thread % WARP_SIZE);
    }
    pending->copies.count -= done;
    if (done)
        memmove(pending->copies.items, pending->copies.items + done,
                pending->copies.count * sizeof *pending->copies.items);
}

// An arrival releases to the mbarrier, and a wait that succeeds acquires from it.
static void signal_mbarrier(struct watched_block *block, uint32_t warp, uint32_t mask,
                            const struct abi_site *site, const union abi_lanes *sources,
                            unsigned source, bool arrives) {
    uint64_t addresses[WARP_SIZE];
    FOR_EACH_LANE (lane, mask)
        addresses[lane] = site->wide_sources >> source & 1
                              ? sources[source].wide[lane] % WINDOW_BYTES
                              : sources[source].narrow[lane];
    struct signal_access access = {warp, mask, addresses, MBARRIER_BYTES / 2, true, SCOPE_BLOCK};
    if (arrives)
        ordering_release(&block->ordering, &access, true);
    else
        ordering_acquire(&block->ordering, &access);
}

static void copy_done(struct watched_block *block, uint32_t warp, uint32_t mask,
                      const struct abi_site *site, const union abi_lanes *sources) {
    const struct ptx_form *form = &site->form;
    if (ptx_has(form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES))
        signal_mbarrier(block, warp, mask, site, sources, BULK_MBARRIER_SOURCE, true);
    if (ptx_has(form, PTX_MOD_BULK)) return;
    bool arrives = ptx_has(form, PTX_MOD_MBARRIER);
    bool all = arrives || ptx_has(form, PTX_MOD_WAIT_ALL);
    bool commits = ptx_has(form, PTX_MOD_COMMIT_GROUP), waits = ptx_has(form, PTX_MOD_WAIT_GROUP);
    FOR_EACH_LANE (lane, all || commits || waits ? mask : 0) {
        uint32_t thread = thread_of(warp, lane);
        int64_t groups = pending_of(block, thread)->committed_groups += commits;
        if (!commits) settle(block, thread, all ? INT64_MAX : groups - sources->narrow[lane]);
    }
    if (arrives) signal_mbarrier(block, warp, mask, site, sources, 0, true);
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
    } else if (ptx_has(form, PTX_MOD_ARRIVE) || ptx_has(form, PTX_MOD_ARRIVE_DROP)) {
        signal_mbarrier(block, warp, mask, site, sources, 0, true);
    }
}

void asynchronous_end_block(struct watched_block *block) {
    for (uint32_t thread = 0; block->pending && thread < block->watch->threads; thread++)
        free(block->pending[thread].copies.items);
    free(block->pending);
}
