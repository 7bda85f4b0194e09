// Runs a block in either tier, and moves it from the fast to the general one.
#include "engine/late_sums.h"
#include "engine/run/block.h"
#include "engine/run/job.h"

static const struct abi_location *start_of(const struct block *block, uint32_t basic_block) {
    return &ABI_TABLE(block->running->description, struct abi_basic_block,
                      basic_blocks)[basic_block]
                .start;
}

static void run_warp(struct block *block, struct warp *warp) {
    struct abi_warp *state = warp->state;
    while ((state->resume = warp_take_next(state, 0, 0)) != ABI_NO_BLOCK) {
        enum abi_stop stop = block->running->code(&block->abi, state);
        if (stop == ABI_STOP_INTERRUPT)
            block_report_interrupt(block, start_of(block, state->resume));
        if (stop != ABI_STOP_POLL) continue;
        warp->polling |= state->mask;
        warp_wait(warp, state->mask, state->resume, NULL);
    }
}

static enum block_status run_general(struct block *block) {
    struct warp *warps = block->warps, *end = warps + block->warp_count;
    for (bool ran = true; ran;) {
        ran = false;
        for (struct warp *warp = warps; warp < end; warp++)
            if (warp->state->earliest_mask) {
                run_warp(block, warp);
                ran = true;
            }
    }
    if (!block->live_threads) return BLOCK_DONE;
    bool polling = false;
    for (struct warp *warp = warps; warp < end; warp++) {
        polling |= warp->polling != 0;
        warp_wake(warp, warp->polling);
        warp->polling = 0;
    }
    if (!polling) block_report_deadlock(block);
    return BLOCK_POLLING;
}

void block_hand_over(struct warp *warp, const struct abi_site *site, uint32_t mask) {
    struct block *block = warp->block;
    if (block->job->launch->account && !block->abi.has_handed_over)
        account_add(block->job->launch->account, CAUSE_HAND_OVER, &site->location, NULL);
    block->abi.has_handed_over = true;
    block->live_threads += lane_count(mask);
    warp->state->live |= mask;
    warp_park(warp->state, site->basic_block, mask);
}

static enum block_status run_fast(struct block *block) {
    bool has_rivals = block->running->description->has_rivals;
    if (has_rivals) block->abi.takes_rivals = trial_start(&block->trial, block->running);
    enum abi_stop stop = block->running->code(&block->abi, NULL);
    if (has_rivals) trial_end(&block->trial, block->running, block->abi.thread_count);
    if (stop == ABI_STOP_POLL) return BLOCK_POLLING;
    if (stop == ABI_STOP_TURN) {
        if (++block->turns > block->most_turns)
            bypass_decide(block, block->most_turns = block->turns);
        return BLOCK_TAKING_TURNS;
    }
    if (!block->abi.has_handed_over) return BLOCK_DONE;
    struct error error;
    const struct compiled_kernel *general = job_compile(block->job, ABI_TIER_GENERAL, &error);
    if (!general) block_fail(block, LAUNCH_UNSUPPORTED, NULL, &error);
    // Those that are left may read the sums of those that have exited.
    if (block->has_late_sums) late_sums_flush(&block->abi);
    block->running = general;
    block->fast = false;
    return run_general(block);
}

static const struct abi_location *next_location(const struct block *block) {
    if (block->fast) return &block->running->description->start;
    uint32_t earliest = ABI_NO_BLOCK;
    for (uint32_t i = 0; i < block->warp_count; i++)
        earliest = (uint32_t)min_u64(earliest, block->warps[i].state->earliest);
    return start_of(block, earliest == ABI_NO_BLOCK ? 0 : earliest);
}

enum block_status block_run(struct block *block) {
    // The fast tier tests for itself wherever it goes round a loop.
    bool goes_on = block->fast && block->abi.resume;
    if (!goes_on && atomic_load_explicit(block->abi.interrupted, memory_order_relaxed))
        block_report_interrupt(block, next_location(block));
    return block->fast ? run_fast(block) : run_general(block);
}
