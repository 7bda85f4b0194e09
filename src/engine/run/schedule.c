// Runs a block's warps in turn, in either tier, and moves a block from the fast to the general one.
#include "engine/run/block.h"
#include "engine/run/job.h"

// Lanes that poll this often may be waiting for the lanes parked behind them.
enum { BLOCKING_POLLS = 4 };

static const struct abi_basic_block *basic_block_of(const struct block *block, uint32_t index) {
    return &ABI_TABLE(block->running->description, struct abi_basic_block, basic_blocks)[index];
}

// `stopped` is the warp that noticed, if one did.
static _Noreturn void report_interrupt(struct block *block, const struct abi_warp *stopped) {
    uint32_t entry = stopped ? stopped->resume : ABI_NO_ENTRY;
    for (uint32_t i = 0; !entry && i < block->warp_count; i++)
        entry = block->warps[i].state->resume & ~ABI_AT_BARRIER;
    struct error error;
    error_set(&error, "was interrupted");
    block_fail(block, LAUNCH_INTERRUPTED,
               &basic_block_of(block, entry ? abi_entry_block(entry) : 0)->start, &error);
}

static void test_for_interrupt(struct block *block) {
    if (atomic_load_explicit(block->abi.interrupted, memory_order_relaxed))
        report_interrupt(block, NULL);
}

static void run_warp(struct block *block, struct warp *warp) {
    struct abi_warp *state = warp->state;
    struct abi_warp *end = (struct abi_warp *)((char *)state + block->abi.warp_bytes);
    while ((state->resume = warp_take_next(state, 0, 0)) != ABI_NO_ENTRY) {
        uint32_t stops = block->running->code(&block->abi, state, end);
        if (stops & ABI_STOP_INTERRUPT) report_interrupt(block, state);
        if (!(stops & ABI_STOP_POLL)) continue;
        warp->polling |= state->mask;
        warp_wait(warp, state->mask, abi_entry_block(state->resume), NULL);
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

static void spread_register(char *registers, const struct abi_transfer *transfer,
                            unsigned row_lanes) {
    size_t size = divide_up(transfer->bits, 8);
    uint32_t predicate = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t value = 0;
        size_t row = transfer->bases == 1 ? 0 : lane / row_lanes;
        memcpy(&value, registers + transfer->from + row * size, size);
        value += (uint64_t)transfer->stride * (lane % row_lanes);
        predicate |= (uint32_t)(value & 1) << lane;
        if (transfer->bits > 1) memcpy(registers + transfer->to + lane * size, &value, size);
    }
    if (transfer->bits == 1) memcpy(registers + transfer->to, &predicate, sizeof predicate);
}

// Keeps the warps before `end` that have reached the barrier out of the rounds to come.
static void hold_at_barrier(struct block *block, const struct warp *end) {
    for (struct warp *warp = block->warps; warp < end; warp++) {
        if (!(warp->state->resume & ABI_AT_BARRIER)) continue;
        warp->held_entry = warp->state->resume;
        warp->state->resume = ABI_NO_ENTRY;
        block->abi.barrier_needs_engine = true;
    }
}

static void make_warp_general(struct warp *warp, const struct abi_kernel *fast) {
    struct abi_warp *state = warp->state;
    uint32_t entry = (state->resume | warp->held_entry) & ~ABI_AT_BARRIER;
    if (!entry) {
        state->live = 0; // the converged copy does not trouble to say so
        return;
    }
    bool converged = abi_entry_is_converged(entry);
    const struct abi_transfer *transfers = ABI_TABLE(fast, struct abi_transfer, transfers);
    for (uint32_t i = 0; i < fast->transfers.count; i++)
        if (transfers[i].converged == converged)
            spread_register((char *)(state + 1), &transfers[i], fast->row_lanes);
    uint32_t mask = converged ? ALL_LANES : state->mask;
    if (state->resume) {
        warp_park(state, abi_entry_block(entry), mask);
    } else {
        warp_wait(warp, mask, abi_entry_block(entry), NULL);
        barrier_add_lanes(warp, 0, mask, true);
    }
    state->resume = warp->held_entry = ABI_NO_ENTRY;
    warp->block->live_threads += lane_count(state->live);
}

static void account_for_fall_back(struct block *block, const struct warp *stopped) {
    bool polls = stopped == block->warps + block->warp_count;
    if (polls)
        for (stopped = block->warps; stopped->blocking_polls < BLOCKING_POLLS;) stopped++;
    uint32_t at = abi_entry_block(stopped->state->resume & ~ABI_AT_BARRIER);
    account_add(block->job->launch->account, polls ? CAUSE_POLLING : CAUSE_GUARD,
                &basic_block_of(block, at)->start, NULL);
}

// The warps from `released` on have not run since they last passed a barrier.
static enum block_status fall_back(struct block *block, const struct warp *released) {
    if (block->job->launch->account) account_for_fall_back(block, released);

    struct error error;
    const struct compiled_kernel *general = job_compile(block->job, ABI_TIER_GENERAL, &error);
    if (!general) block_fail(block, LAUNCH_UNSUPPORTED, NULL, &error);
    placement_prepare_general(block);
    hold_at_barrier(block, released);
    if (block->abi.barrier_needs_engine) pending_sums_flush(&block->sums);
    block->live_threads = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        make_warp_general(&block->warps[i], block->running->description);
    block->barriers[0].true_votes = block->abi.true_votes;
    block->stops = block->abi.true_votes = 0;
    block->running = general;
    block->fast = false;
    return run_general(block);
}

// The fast tier cannot let parked lanes overtake. It need not if they would only wait anyway.
static bool polls_block_other_lanes(struct block *block) {
    bool blocking = false;
    for (struct warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        const struct abi_warp *state = warp->state;
        bool blocks = state->earliest_mask && !basic_block_of(block, state->earliest)->only_waits;
        for (uint32_t i = 0; i < state->parked_behind; i++)
            blocks |= !basic_block_of(block, warp->parked[i].basic_block)->only_waits;
        // In a compare-and-swap loop a lane gets through at every turn.
        warp->blocking_polls =
            blocks && warp->blocking_lanes == state->mask ? warp->blocking_polls + 1 : 0;
        warp->blocking_lanes = state->mask;
        blocking |= warp->blocking_polls >= BLOCKING_POLLS;
    }
    return blocking;
}

static void publish_tally(struct block *block) {
    uint32_t votes = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (block->warps[i].state->resume) votes += lane_count(block->warps[i].state->live);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        block->warps[i].true_votes = block->abi.true_votes;
        block->warps[i].votes = votes;
    }
    block->abi.true_votes = 0;
}

static void pass_barrier(struct block *block) {
    if (block->abi.barrier_needs_engine) {
        for (struct warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
            warp->state->resume |= warp->held_entry;
            warp->held_entry = ABI_NO_ENTRY;
        }
        // Threads that pass may read the sums of those that left without coming.
        pending_sums_flush(&block->sums);
        block->abi.barrier_needs_engine = false;
    }
    if (block->stops & ABI_STOP_TALLY) publish_tally(block);
    block->stops = 0;
}

static enum block_status run_fast(struct block *block) {
    char *first = block->states.start, *end = first + block->warp_count * block->abi.warp_bytes;
    const struct warp *none = block->warps + block->warp_count;
    for (;; test_for_interrupt(block)) {
        uint32_t stops =
            block->running->code(&block->abi, (struct abi_warp *)first, (struct abi_warp *)end);
        if (!(stops | block->stops)) return BLOCK_DONE;
        if (stops & ABI_STOP_INTERRUPT) report_interrupt(block, block->abi.stopped);
        if (stops & ABI_STOP_FALL_BACK) return fall_back(block, block->abi.stopped->owner);
        block->stops |= stops & (ABI_STOP_BARRIER | ABI_STOP_TALLY);
        if (!(stops & (ABI_STOP_POLL | ABI_STOP_TURN))) {
            pass_barrier(block);
            continue;
        }
        if (stops & ABI_STOP_BARRIER) hold_at_barrier(block, none);
        if (stops & ABI_STOP_POLL)
            return polls_block_other_lanes(block) ? fall_back(block, none) : BLOCK_POLLING;
        if (!block->running->description->strides_by_grid) continue;
        if (++block->turns > block->most_turns)
            bypass_decide(block, block->most_turns = block->turns);
        return BLOCK_TAKING_TURNS;
    }
}

enum block_status block_run(struct block *block) {
    test_for_interrupt(block);
    return block->fast ? run_fast(block) : run_general(block);
}
