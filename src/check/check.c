// The host's side of the checker: follows allocations, copies and launches.
#include "check/check.h"
#include "check/calls.h"
#include "check/coverage.h"
#include "check/host/captures.h"
#include "check/host/guards.h"
#include "check/host/lifetimes.h"
#include "check/memory/output.h"
#include "check/races/streams.h"
#include "support/python.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <xxhash.h>

enum { MEMSET_DIGEST = 1 };

static void started(void *context, const struct heddle_device *device, struct memory *memory,
                    struct streams *streams) {
    struct checker *checker = context;
    checker->device = device;
    checker->memory = memory;
    checker->streams = streams;
    guards_start(checker);
}

static void returning(void *context) {
    guards_settle(context);
}

static void signalling(void *context, const struct work_order *order) {
    checker_lock(context);
    guards_release(context, order);
    checker_unlock(context);
}

static struct location place_of(struct checker *checker, const struct host_call *call) {
    return (struct location){.stack = call ? checker_keep_stack(checker, &call->stack) : NULL};
}

static void allocated(void *context, const struct host_call *call, struct allocation *allocation) {
    // Each life of a graph's memory is a buffer of its own.
    if (buffer_of(context, allocation)->freed)
        __atomic_store_n(&allocation->state, NULL, __ATOMIC_RELEASE);
    struct buffer *buffer = buffer_of(context, allocation);
    if (allocation->name || !call) return;
    buffer->made = place_of(context, call);
    buffer->made_by = call->name;
    if (allocation->kind == MEMORY_REGISTERED) lifetimes_note_registered(context, buffer);
}

static void allocated_in_stream(void *context, struct allocation *allocation,
                                const struct work_order *order) {
    struct buffer *buffer = buffer_of(context, allocation);
    buffer->birth.stream = order->stream;
    buffer->birth.position = order->position;
}

static void freeing(void *context, const struct host_call *call, struct allocation *allocation) {
    buffer_free(context, buffer_of(context, allocation), place_of(context, call));
}

static void freeing_in_stream(void *context, const struct host_call *call,
                              struct allocation *allocation, const struct work_order *order) {
    checker_lock(context);
    streams_check_free(context, order, buffer_of(context, allocation), place_of(context, call));
    checker_unlock(context);
}

static void note_stream(struct checker *checker, const struct work_order *order) {
    if (order->stream != 0) checker->several_streams = true;
}

// The call was accepted, but the stream has reached it only now.
static void report_freed(struct checker *checker, const struct host_transfer *transfer,
                         const struct buffer *buffer, enum access_class class) {
    struct finding *finding = finding_create(FINDING_USE_AFTER_FREE, SEVERITY_ERROR);
    text_format(&finding->message, "%s %s ", transfer->call->name,
                class_writes(class) ? "writes" : "reads");
    finding_locate(finding, place_of(checker, transfer->call), "%s", "");
    finding_describe_freed(finding, phrase_buffer(buffer, 0), buffer);
    checker_report(checker, finding);
}

static struct footprint *visit(struct checker *checker, const struct host_transfer *transfer,
                               const struct host_region *region, enum access_class class,
                               struct visit_list *visits) {
    struct buffer *buffer = buffer_of(checker, region->allocation);
    if (buffer->freed) report_freed(checker, transfer, buffer, class);
    struct footprint *footprint = allocate_zeroed(1, sizeof *footprint);
    footprint->call = transfer->call->name;
    footprint->unpromised = transfer->unpromised;
    footprint->launch.stack = checker_keep_stack(checker, &transfer->call->stack);
    footprint->touched[class] = transfer_spans(transfer, region, buffer);
    LIST_PUSH(NULL, visits, (struct buffer_visit){buffer, footprint});
    return footprint;
}

// Tells copies of the same bytes to the same place from others.
static uint64_t digest_of(struct checker *checker, const struct host_transfer *transfer) {
    if (!checker->several_streams || transfer->rows * transfer->slices != 1) return 0;
    const void *bytes =
        transfer->source.allocation
            ? memory_translate(checker->memory, transfer->source.address, transfer->row_bytes)
            : (const void *)transfer->source.address;
    return bytes ? XXH3_64bits_withSeed(bytes, transfer->row_bytes, transfer->target.address) : 0;
}

// `source` is null where every byte counts as written.
static void carry_written(const struct host_transfer *transfer, struct buffer *target,
                          const struct buffer *source) {
    const struct host_region *to = &transfer->target, *from = &transfer->source;
    for (uint64_t slice = 0; slice < transfer->slices; slice++) {
        for (uint64_t row = 0; row < transfer->rows; row++) {
            uint64_t offset = region_offset(to, target, slice, row);
            if (source)
                written_copy(&target->written, offset, &source->written,
                             region_offset(from, source, slice, row), transfer->row_bytes);
            else
                written_fill(&target->written, offset, transfer->row_bytes);
        }
    }
    target->last_fill.call = transfer->call->name;
    target->last_fill.bytes = transfer->row_bytes * transfer->rows * transfer->slices;
    target->copied_from = (struct buffer *)source;
    if (source || target->last_fill.bytes != target->size) return;
    target->excused = false;
    target->refusal = NULL;
}

static void transfer_bytes(struct checker *checker, const struct host_transfer *transfer,
                           struct buffer *source, uint64_t digest) {
    struct visit_list visits = {0};
    checker_lock(checker);
    if (source) visit(checker, transfer, &transfer->source, WEAK_READ, &visits);
    struct buffer *target = NULL;
    if (transfer->target.allocation) {
        target = buffer_of(checker, transfer->target.allocation);
        visit(checker, transfer, &transfer->target, WEAK_WRITE, &visits)->digest = digest;
        target->last_fill.stack = checker_keep_stack(checker, &transfer->call->stack);
        carry_written(transfer, target,
                      source && !buffer_is_excused(checker, source) ? source : NULL);
    }
    streams_add(checker, transfer->order, &visits);
    if (source && (!target || memory_is_host_visible(target->kind))) {
        calls_note_copy_back(checker, transfer, source);
        output_check_copy(checker, transfer, source);
    }
    checker_unlock(checker);
}

static void copying(void *context, const struct host_transfer *transfer) {
    struct allocation *source = transfer->source.allocation;
    note_stream(context, transfer->order);
    lifetimes_check_copy(context, transfer);
    transfer_bytes(context, transfer, source ? buffer_of(context, source) : NULL,
                   transfer->target.allocation ? digest_of(context, transfer) : 0);
}

static void setting(void *context, const struct host_transfer *transfer) {
    note_stream(context, transfer->order);
    transfer_bytes(context, transfer, NULL, MEMSET_DIGEST);
}

static void report_array(struct checker *checker, const struct host_transfer *used,
                         struct buffer *buffer, enum finding_kind kind, struct phrase message) {
    struct finding *finding = finding_create(kind, SEVERITY_ERROR);
    text_format(&finding->message, "%s %s", used->call->name, message.text);
    text_add(&finding->help,
             kind == FINDING_OUT_OF_BOUNDS
                 ? "check the sizes and leading dimensions; cuBLAS stores a matrix column by column"
                 : "copy the input to it first; an output is read too, unless beta is zero");
    finding_locate(finding, place_of(checker, used->call), "%s", "");
    finding_locate_buffer(finding, buffer);
    checker_report(checker, finding);
    buffer->excused = true;
}

static bool accessing(void *context, const struct host_transfer *used, const char *name,
                      enum host_use use) {
    struct checker *checker = context;
    struct buffer *buffer = buffer_of(checker, used->target.allocation);
    uint64_t span = (used->rows - 1) * used->target.row_pitch + used->row_bytes,
             offset = used->target.address - buffer->address;
    if (!buffer_holds(buffer, used->target.address, span)) {
        report_array(checker, used, buffer, FINDING_OUT_OF_BOUNDS,
                     phrase_format("needs %" PRIu64 " bytes for %s, which has %" PRIu64, span, name,
                                   buffer->size - offset));
        checker->unwatched_upto = checker->serial;
        return false;
    }
    note_stream(checker, used->order);
    checker_lock(checker);
    struct visit_list visits = {0};
    struct footprint *footprint =
        visit(checker, used, &used->target, use >= USE_UPDATES ? WEAK_WRITE : WEAK_READ, &visits);
    struct spans holes = {0};
    bool needs_all = (use == USE_READS || use == USE_UPDATES) && !buffer->freed &&
                     buffer->written.bits && !buffer_is_excused(checker, buffer);
    FOR_EACH_ITEM (run, &footprint->touched[use == USE_UPDATES ? WEAK_WRITE : WEAK_READ])
        if (needs_all) written_find_holes(&buffer->written, *run, 1, &holes);
    if (holes.count)
        report_array(checker, used, buffer, FINDING_UNINITIALIZED_READ,
                     phrase_format("reads %s of %s, which nothing wrote",
                                   phrase_elements((struct span){holes.items->start - offset,
                                                                 holes.items->end - offset},
                                                   0)
                                       .text,
                                   name));
    spans_release(&holes);
    if (use >= USE_UPDATES && !buffer->freed) carry_written(used, buffer, NULL);
    streams_add(checker, used->order, &visits);
    guards_forget(checker, buffer); // the library's threads are not the device's
    checker_unlock(checker);
    return !buffer->freed;
}

static void forget_refusal(void *context, struct buffer *buffer, uint32_t argument) {
    (void)context, (void)argument;
    buffer->refusal = NULL;
}

static void launching(void *context, const struct host_launch *launch) {
    struct checker *checker = context;
    note_stream(checker, launch->order);
    bool selected =
        settings_select_launch(checker->settings, launch->kernel->name, &checker->matched_launches);
    checker_count_launch(checker, selected ? "checked" : "skipped");
    checker_lock(checker);
    checker->running++;
    if (checker->refusals.count) buffers_of_arguments(checker, launch, forget_refusal, NULL);
    checker_unlock(checker);
    if (!selected) {
        checker->unwatched_upto = checker->serial;
        return;
    }
    launch->launch->observer = checker->covers ? &checker->covering_observer : &watch_observer;
    launch->launch->watch = watch_create(checker, launch);
}

static void launched(void *context, const struct host_launch *launch, enum launch_outcome outcome,
                     const struct launch_fault *fault, uint64_t elapsed_ns) {
    struct checker *checker = context;
    (void)elapsed_ns;
    struct watch *watch = launch->launch->observer ? launch->launch->watch : NULL;
    // A launch that was not selected still has its fault told.
    if (!watch && outcome != LAUNCH_DONE) watch = watch_create(checker, launch);
    if (watch) watch_finish(watch, launch, outcome, fault);
    launch->launch->observer = NULL;
    if (outcome != LAUNCH_DONE) checker->faulted = true;
    checker_lock(checker);
    checker->running--;
    buffers_sweep(checker);
    checker_unlock(checker);
}

static void exiting(void *context, int status) {
    struct checker *checker = context;
    checker_lock(checker);
    guards_end(checker);
    // A program that gives up frees nothing, and Python leaves its pools to the system.
    if (!status && !python_is_present()) calls_report_leaks(checker);
    outbox_flush(&checker->outbox);
    checker_unlock(checker);
}

const struct host_observer *check_start(const struct settings *settings, struct sink *sink) {
    struct checker *checker = allocate_zeroed(1, sizeof *checker);
    checker->settings = settings;
    checker->sink = checker->outbox.sink = sink;
    checker->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    checker->covers = record_number(&settings->record, "coverage");
    checker->covering_observer = watch_observer;
    checker->covering_observer.tier = ABI_TIER_COVERED;
    checker->covering_observer.ran = coverage_ran;
    checker->observer = (struct host_observer){
        .context = checker,
        .wants_stacks = true,
        .remembers_memory = true,
        .reports_faults = true,
        .started = started,
        .entering = lifetimes_entering,
        .returning = returning,
        .allocated = allocated,
        .allocated_in_stream = allocated_in_stream,
        .submitting = captures_submitting,
        .capturing = captures_capturing,
        .keeping = lifetimes_keeping,
        .signalling = signalling,
        .freeing = freeing,
        .freeing_in_stream = freeing_in_stream,
        .copying = copying,
        .setting = setting,
        .accessing = accessing,
        .launching = launching,
        .launched = launched,
        .failed = calls_failed,
        .error_read = calls_error_read,
        .exiting = exiting,
    };
    return &checker->observer;
}
