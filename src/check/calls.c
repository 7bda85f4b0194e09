#include "check/calls.h"
#include "check/findings/phrases.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ERROR_INVALID_VALUE = 1, ERROR_INVALID_HANDLE = 400, ERROR_CAPTURE_UNSUPPORTED = 900 };

// Says why, if the launch would be accepted with its two parameters exchanged and looks meant so.
static void suspect_swap(const struct checker *checker, const struct host_launch *launch,
                         struct finding *finding) {
    struct heddle_shape grid = heddle_shape_from(launch->launch->grid);
    struct heddle_shape block = heddle_shape_from(launch->launch->block);
    uint64_t blocks = heddle_shape_count(grid);
    if (!blocks || blocks % HEDDLE_WARP_SIZE ||
        heddle_validate(checker->device, &launch->resources->kernel, grid, block, NULL) ||
        !heddle_validate(checker->device, &launch->resources->kernel, block, grid, NULL))
        return;
    text_release(&finding->help);
    text_format(
        &finding->help,
        "the grid and the block look swapped: the number of blocks comes first, <<<%s, %s>>>",
        phrase_shape(block).text, phrase_shape(grid).text);
}

static void blame_refusal(void *finding, struct buffer *buffer, uint32_t argument) {
    (void)argument;
    buffer->refusal = finding;
    buffer->excused = true;
}

static void refuse_launch(struct checker *checker, const struct host_failure *failure) {
    const struct host_launch *launch = failure->launch;
    checker_count_launch(checker, "refused");
    if (!settings_match_kernel(checker->settings, launch->kernel->name)) {
        buffers_of_arguments(checker, launch, blame_refusal, NULL);
        return;
    }
    struct launch_name name = checker_name_launch(checker, launch);
    struct occurrence occurrence = {.kind = FINDING_INVALID_LAUNCH,
                                    .severity = SEVERITY_ERROR,
                                    .count = 0,
                                    .keys = {finding_key(KEY_LINE, (uintptr_t)name.stack)}};
    struct finding *finding = findings_add(&checker->refusals, &occurrence);
    if (finding) {
        finding->count = 1;
        finding->kernel = name.kernel;
        text_format(&finding->message, "%s never ran: %s", phrase_launch(checker, &name).text,
                    failure->error->message);
        text_add(&finding->help, failure->error->help);
        suspect_swap(checker, launch, finding);
        finding_locate(finding, (struct location){.stack = name.stack}, "refused with %s",
                       failure->code_name);
    }
    FOR_EACH_ITEM (known, &checker->refusals)
        if ((*known)->keys[0] == occurrence.keys[0]) finding = *known;
    outbox_send(&checker->outbox, finding);
    checker->unread_refusal = finding;
    buffers_of_arguments(checker, launch, blame_refusal, finding);
}

void calls_error_read(void *context, const struct host_call *call, int code) {
    struct checker *checker = context;
    (void)call, (void)code;
    checker_lock(checker);
    checker->unread_refusal = NULL;
    checker_unlock(checker);
}

void calls_note_copy_back(struct checker *checker, const struct host_transfer *transfer,
                          struct buffer *source) {
    checker_lock(checker);
    struct finding *finding = source->refusal;
    source->refusal = NULL;
    if (finding && finding == checker->unread_refusal && finding->location_count == 1) {
        uint64_t bytes = transfer->row_bytes * transfer->rows * transfer->slices;
        finding_locate(
            finding,
            (struct location){.stack = checker_keep_stack(checker, &transfer->call->stack)},
            "the program did not check this error, and copied %" PRIu64 " %sbytes back here", bytes,
            source->writer || source->last_fill.bytes ? "stale " : "unwritten ");
        outbox_amend(&checker->outbox, finding);
    }
    checker_unlock(checker);
}

// Programs probe for devices, features and memory, and expect some answers to be no.
static enum severity severity_of(const struct host_failure *failure) {
    if (failure->mistake == MISTAKE_OUT_OF_MEMORY) return SEVERITY_WARNING;
    if (failure->mistake != MISTAKE_OTHER) return SEVERITY_ERROR;
    const char *name = failure->call->name;
    bool asks = strstr(name, "Get") || strstr(name, "Query") || strstr(name, "Can") ||
                strstr(name, "Occupancy");
    bool misused = failure->code == ERROR_INVALID_VALUE || failure->code == ERROR_INVALID_HANDLE ||
                   failure->code == ERROR_CAPTURE_UNSUPPORTED;
    return misused && !asks ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void refuse_call(struct checker *checker, const struct host_failure *failure) {
    const char *name = failure->call->name;
    bool frees = strstr(name, "Free") || strstr(name, "Unregister");
    bool uses_freed = failure->mistake == MISTAKE_FREED && !frees;
    struct finding *finding = finding_create(
        uses_freed ? FINDING_USE_AFTER_FREE : FINDING_INVALID_API_CALL, severity_of(failure));
    const char *cause = failure->error ? failure->error->message : "";
    text_format(&finding->message, "%s failed%s%s", name, *cause ? ": " : " with ",
                *cause ? cause : failure->code_name);
    if (failure->error) text_add(&finding->help, failure->error->help);
    if (!finding->help.length && failure->mistake == MISTAKE_FREED && frees)
        text_add(&finding->help, "free it once; a copied object may be freeing the same pointer");
    finding_locate(finding, (struct location){.stack = &failure->call->stack}, "returns %s",
                   failure->code_name);
    struct buffer *buffer = failure->allocation ? buffer_of(checker, failure->allocation) : NULL;
    if (buffer) finding_locate_buffer(finding, buffer);
    if (buffer && frees) buffer->free_refused = true;
    // What a failed copy should have written is not news when it is found unwritten.
    if (strncmp(name, "cudaMem", strlen("cudaMem")) == 0 && finding->severity == SEVERITY_ERROR) {
        if (buffer && failure->mistake != MISTAKE_DIRECTION)
            buffer->excused = true;
        else
            checker->unwatched_upto = checker->serial;
    }
    checker_report(checker, finding);
}

void calls_failed(void *context, const struct host_failure *failure) {
    struct checker *checker = context;
    checker_lock(checker);
    if (failure->launch)
        refuse_launch(checker, failure);
    else
        refuse_call(checker, failure);
    checker_unlock(checker);
}

// The allocations that one call has made and nothing has freed.
struct leak {
    const struct buffer *first;
    uint64_t count, bytes;
};

static void report_leak(struct checker *checker, const struct leak *leak) {
    const struct buffer *buffer = leak->first;
    struct finding *finding = finding_create(FINDING_LEAK, SEVERITY_WARNING);
    finding->count = leak->count;
    text_format(&finding->message, "an allocation of %" PRIu64 " byte%s from %s is never freed",
                buffer->size, plural(buffer->size), buffer->made_by);
    if (leak->count > 1) finding_note(finding, "%" PRIu64 " bytes in all", leak->bytes);
    text_format(&finding->help, "release the memory with %s",
                buffer->kind == MEMORY_PINNED  ? "cudaFreeHost"
                : buffer->kind == MEMORY_ARRAY ? "cudaFreeArray"
                                               : "cudaFree");
    finding_locate(finding, buffer->made, "allocated here");
    checker_report(checker, finding);
}

static bool can_leak(const struct buffer *buffer) {
    return buffer && !buffer->freed && buffer->made.stack && !buffer->allocation->name &&
           !buffer->free_refused && buffer->kind != MEMORY_INTERNAL &&
           buffer->kind != MEMORY_REGISTERED;
}

static int by_serial(const void *left, const void *right) {
    uint64_t a = (*(struct allocation *const *)left)->serial;
    uint64_t b = (*(struct allocation *const *)right)->serial;
    return (a > b) - (a < b);
}

void calls_report_leaks(struct checker *checker) {
    if (checker->faulted) return;
    size_t count;
    struct allocation **allocations = memory_list(checker->memory, &count);
    if (count) qsort((void *)allocations, count, sizeof *allocations, by_serial);
    struct arena arena = {0};
    struct map by_stack = {0};
    LIST_OF(struct leak *) leaks = {0};
    for (size_t i = 0; i < count; i++) {
        const struct buffer *buffer = allocations[i]->state;
        if (!can_leak(buffer)) continue;
        void **slot = map_slot(&arena, &by_stack, (const void *)&buffer->made.stack,
                               sizeof buffer->made.stack);
        if (!*slot) {
            *slot = arena_copy(&arena, &(struct leak){.first = buffer}, 1, sizeof(struct leak));
            LIST_PUSH(&arena, &leaks, *slot);
        }
        struct leak *leak = *slot;
        leak->count++;
        leak->bytes += buffer->size;
    }
    FOR_EACH_ITEM (leak, &leaks) report_leak(checker, *leak);
    arena_release(&arena);
    free((void *)allocations);
}
