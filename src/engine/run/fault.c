// Ends a launch early, and says where and why.
#include "engine/run/block.h"
#include "engine/run/job.h"
#include "ptx/reach.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void end_launch(struct block *block, enum launch_outcome outcome,
                                 const struct abi_location *where, struct launch_fault *fault) {
    struct job *job = block->job;
    const struct launch *launch = job->launch;
    if (where) {
        fault->file = abi_string(block->running->description, where->file);
        fault->line = where->line;
    }
    if (!fault->has_thread) memcpy(fault->block, block->abi.index, sizeof fault->block);
    pthread_mutex_lock(&job->lock);
    if (block->index < job->failed_block) {
        job->failed_block = block->index;
        job->outcome = outcome;
        *job->fault = *fault;
    }
    pthread_mutex_unlock(&job->lock);
    if (launch->observer && launch->observer->stopped)
        launch->observer->stopped(launch->watch, outcome == LAUNCH_INTERRUPTED ? 0 : block->index);
    _longjmp(*block->escape, 1);
}

void block_fail(struct block *block, enum launch_outcome outcome, const struct abi_location *where,
                const struct error *error) {
    end_launch(block, outcome, where, &(struct launch_fault){.error = *error});
}

void block_report_interrupt(struct block *block, const struct abi_location *where) {
    struct error error;
    error_set(&error, "was interrupted");
    block_fail(block, LAUNCH_INTERRUPTED, where, &error);
}

static _Noreturn void end_for_thread(const struct warp_call *call, unsigned lane,
                                     enum launch_outcome outcome, struct launch_fault *fault) {
    fault->has_thread = true;
    call_thread_position(call, lane, fault->block, fault->thread);
    end_launch(call->warp->block, outcome, call->site ? &call->site->location : NULL, fault);
}

void call_fault(const struct warp_call *call, unsigned lane, enum launch_outcome outcome,
                const char *format, ...) {
    struct launch_fault fault = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.error.message, sizeof fault.error.message, format, arguments);
    va_end(arguments);
    end_for_thread(call, lane, outcome, &fault);
}

static enum launch_outcome explain_access(const struct block *block, const char *action,
                                          enum ptx_space space, uint64_t address, uint32_t size,
                                          struct error *error) {
    if (address % size) {
        error_set(error, "%s at 0x%" PRIx64 ", which is not a multiple of %u", action, address,
                  size);
        error_help(error, "a value's address must be a multiple of its size: pad what precedes it");
        return LAUNCH_MISALIGNED_ADDRESS;
    }
    const struct abi_kernel *kernel = block->running->description;
    if (space == PTX_LOCAL && kernel->has_stack && address < 2 * block->abi.local_bytes) {
        error_set(error, "overflows its call stack of %" PRIu64 " bytes", block->abi.local_bytes);
        error_help(error, "end the recursion sooner, or raise cudaLimitStackSize");
        return LAUNCH_STACK_OVERFLOW;
    }
    if (space == PTX_SHARED)
        error_set(error,
                  "%s at offset %" PRId64 " of shared memory, of which the block has %" PRIu64
                  " bytes",
                  action, (int64_t)(int32_t)address - PTX_RESERVED_SHARED_BYTES,
                  block->abi.shared_bytes - PTX_RESERVED_SHARED_BYTES);
    else if (space == PTX_LOCAL)
        error_set(error,
                  "%s at offset %d of local memory, of which the thread has %" PRIu64 " bytes",
                  action, (int32_t)address, block->abi.local_bytes);
    else if (space == PTX_PARAM)
        error_set(error,
                  "%s at offset %d of the kernel's arguments, which it may only read, and "
                  "which are %u bytes",
                  action, (int32_t)address, block->job->launch->argument_bytes);
    else
        error_set(error, "%s at 0x%" PRIx64 ", which is not device memory", action, address);
    error_help(error, "`heddle check` names the array that was missed, and by how much");
    return LAUNCH_ILLEGAL_ADDRESS;
}

void access_fault(const struct warp_call *call, unsigned lane, enum access_kind kind,
                  enum ptx_space space, uint64_t address, uint32_t size) {
    static const char *const verbs[] = {
        [ACCESS_LOAD] = "loads", [ACCESS_STORE] = "stores", [ACCESS_ATOMIC] = "updates"};
    char action[32];
    snprintf(action, sizeof action, "%s %u byte%s", verbs[kind], size, size == 1 ? "" : "s");
    struct launch_fault fault = {.address = address};
    enum launch_outcome outcome =
        explain_access(call->warp->block, action, space, address, size, &fault.error);
    end_for_thread(call, lane, outcome, &fault);
}

static uint32_t waited_for(const struct warp *warp, unsigned lane) {
    if (warp->at_collective >> lane & 1) return warp->named[lane];
    uint32_t number = 0;
    while (!(warp->block->barriers[number].waiting[warp->index] >> lane & 1)) number++;
    return number;
}

void block_report_deadlock(struct block *block) {
    struct stuck_thread *stuck = allocate_zeroed(block->live_threads, sizeof *stuck);
    size_t count = 0, blamed = 0;
    bool at_collective = false;
    for (struct warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
        FOR_EACH_LANE (lane, warp->at_barrier | warp->at_collective) {
            // Threads at a barrier are usually only held up by those at a collective.
            if (!at_collective && warp->at_collective >> lane & 1)
                blamed = count, at_collective = true;
            stuck[count++] =
                (struct stuck_thread){warp->index * WARP_SIZE + lane,
                                      warp_waiting_sites(warp)[lane], waited_for(warp, lane)};
        }
    if (block->observer->deadlocked) block->observer->deadlocked(block->watch, stuck, count);
    struct stuck_thread thread = stuck[blamed];
    free(stuck);
    struct warp_call call = {.warp = &block->warps[thread.thread / WARP_SIZE], .site = thread.site};
    if (at_collective)
        call_fault(&call, thread.thread % WARP_SIZE, LAUNCH_DEADLOCKED,
                   "waits for ever: lanes of its mask 0x%08x are waiting elsewhere", thread.named);
    call_fault(&call, thread.thread % WARP_SIZE, LAUNCH_DEADLOCKED,
               "waits for ever at barrier %u: the threads that it needs are waiting elsewhere",
               thread.named);
}
