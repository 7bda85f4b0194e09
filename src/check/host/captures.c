#include "check/host/captures.h"

#include "check/findings/phrases.h"
#include "check/races/streams.h"
#include <stdlib.h>

struct escape {
    struct buffer *buffer;
    struct footprint work; // only its names
};

struct open_capture {
    uint64_t id;
    pthread_t thread;
    struct arena arena;
    struct map used; // from a buffer to the stack of the first captured call that uses it
    LIST_OF(struct escape) escapes;
};

struct use {
    struct open_capture *capture;
    bool is_captured;
    struct footprint work;
};

static void note_use(void *context, struct buffer *buffer, uint32_t argument) {
    const struct use *use = context;
    struct open_capture *capture = use->capture;
    (void)argument;
    if (!use->is_captured) {
        LIST_PUSH(&capture->arena, &capture->escapes, (struct escape){buffer, use->work});
        return;
    }
    void **first = map_slot(&capture->arena, &capture->used, (void *)&buffer, sizeof buffer);
    if (!*first) *first = (void *)use->work.launch.stack;
}

void captures_submitting(void *context, const struct host_submission *submission) {
    struct checker *checker = context;
    checker_lock(checker);
    FOR_EACH_ITEM (item, &checker->captures) {
        struct use use = {.capture = *item, .is_captured = (*item)->id == submission->capture};
        if (!use.is_captured &&
            (submission->capture || !pthread_equal((*item)->thread, pthread_self())))
            continue;
        if (submission->launch) {
            use.work.launch = checker_name_launch(checker, submission->launch);
            buffers_of_arguments(checker, submission->launch, note_use, &use);
            continue;
        }
        use.work.call = submission->call->name;
        use.work.launch.stack = checker_keep_stack(checker, &submission->call->stack);
        struct allocation *sides[] = {submission->transfer->target.allocation,
                                      submission->transfer->source.allocation};
        for (size_t i = 0; i < COUNT_OF(sides); i++)
            if (sides[i]) note_use(&use, buffer_of(checker, sides[i]), 0);
    }
    checker_unlock(checker);
}

static void report_escapes(struct checker *checker, const struct open_capture *capture) {
    const struct host_stack *reported = NULL;
    FOR_EACH_ITEM (escape, &capture->escapes) {
        const struct host_stack *captured =
            map_get(&capture->used, (const void *)&escape->buffer, sizeof escape->buffer);
        if (!captured || escape->work.launch.stack == reported) continue;
        reported = escape->work.launch.stack;
        struct finding *finding = finding_create(FINDING_CAPTURE_ESCAPE, SEVERITY_WARNING);
        finding->kernel = escape->work.launch.kernel;
        text_format(&finding->message,
                    "%s runs once, during a capture, on memory that the captured work "
                    "uses: the graph will not repeat it",
                    phrase_work(checker, &escape->work).text);
        text_add(&finding->help,
                 "give it the stream that is being captured, or move it before the capture");
        finding_locate(finding, (struct location){.stack = reported},
                       "this stream is not captured");
        finding_locate(finding, (struct location){.stack = captured},
                       "this captured work uses the same memory");
        finding_locate_buffer(finding, escape->buffer);
        checker_report(checker, finding);
    }
}

void captures_capturing(void *context, uint64_t id, bool begins) {
    struct checker *checker = context;
    checker_lock(checker);
    if (begins) {
        struct open_capture *capture = allocate_zeroed(1, sizeof *capture);
        *capture = (struct open_capture){.id = id, .thread = pthread_self()};
        LIST_PUSH(NULL, &checker->captures, capture);
    }
    for (size_t i = 0; !begins && i < checker->captures.count; i++) {
        struct open_capture *capture = checker->captures.items[i];
        if (capture->id != id) continue;
        report_escapes(checker, capture);
        checker->captures.items[i] = checker->captures.items[--checker->captures.count];
        arena_release(&capture->arena);
        free(capture);
    }
    checker_unlock(checker);
}
