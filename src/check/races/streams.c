#include "check/races/streams.h"
#include "check/findings/phrases.h"
#include "check/host/guards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FOOTPRINTS = 64, SMALL_UPLOAD_BYTES = 64 << 10 };

static void destroy(struct footprint *footprint) {
    for (int class = 0; class < CLASS_COUNT; class ++) spans_release(&footprint->touched[class]);
    free(footprint);
}

void streams_forget(struct buffer *buffer) {
    FOR_EACH_ITEM (footprint, &buffer->footprints) destroy(*footprint);
    free((void *)buffer->footprints.items);
    memset(&buffer->footprints, 0, sizeof buffer->footprints);
}

static bool comes_before(const struct footprint *earlier, const struct work_order *order) {
    return earlier->stream == order->stream ||
           work_follows(order, earlier->stream, earlier->position);
}

static bool overlap(const struct footprint *a, enum access_class a_class, const struct footprint *b,
                    enum access_class b_class, struct span *first) {
    return spans_overlap(&a->touched[a_class], &b->touched[b_class], first);
}

// Kernels that meet at a flag may order themselves, in ways that footprints cannot show.
static bool may_signal(const struct visit_list *visits, const struct footprint *other) {
    struct span first;
    FOR_EACH_ITEM (visit, visits) {
        const struct footprint *own = visit->footprint;
        FOR_EACH_ITEM (item, &visit->buffer->footprints) {
            const struct footprint *old = *item;
            if (old->stream != other->stream || old->position < other->position) continue;
            if (!own->listens && !old->listens) continue;
            if (overlap(own, STRONG_READ, old, STRONG_WRITE, &first) ||
                overlap(own, STRONG_WRITE, old, STRONG_READ, &first) ||
                overlap(own, STRONG_WRITE, old, STRONG_WRITE, &first))
                return true;
        }
    }
    return false;
}

struct phrase phrase_work(struct checker *checker, const struct footprint *footprint) {
    return footprint->call ? phrase_format("%s", footprint->call)
                           : phrase_launch(checker, &footprint->launch);
}

static void locate_work(struct finding *finding, const struct footprint *footprint,
                        const char *verb) {
    finding_locate(finding, (struct location){.stack = footprint->launch.stack},
                   "this %s %s it, in %s stream", footprint->call ? "call" : "launch", verb,
                   footprint->stream == 0    ? "the default"
                   : finding->location_count ? "another"
                                             : "one");
}

static void report(struct checker *checker, struct buffer *buffer, const struct footprint *writer,
                   const struct footprint *other, bool both_write, struct span bytes) {
    const char *verb = both_write ? "writes" : "reads";
    struct finding *finding = finding_create(FINDING_GLOBAL_RACE, SEVERITY_ERROR);
    finding->kernel = writer->launch.kernel ? writer->launch.kernel : other->launch.kernel;
    text_format(
        &finding->message, "%s writes %s of %s and %s %s there, in streams that nothing orders",
        phrase_work(checker, writer).text, phrase_elements(bytes, writer->element_size).text,
        phrase_buffer(buffer, 0).text, phrase_work(checker, other).text, verb);
    // An upload has all but always arrived if it is small, or if another launch has come since.
    if (writer->unpromised && (spans_bytes(&writer->touched[WEAK_WRITE]) <= SMALL_UPLOAD_BYTES ||
                               other->launches_before > writer->launches_before))
        finding->severity = SEVERITY_WARNING;
    if (writer->unpromised)
        text_add(&finding->help,
                 "a copy from pageable memory may return before its bytes arrive: make it in the "
                 "same stream, or call cudaDeviceSynchronize after it");
    else
        text_add(&finding->help,
                 "use one stream for both, or record an event after the first and make "
                 "the second's stream wait for it with cudaStreamWaitEvent");
    locate_work(finding, writer, "writes");
    locate_work(finding, other, verb);
    if (writer->line.line) finding_locate(finding, writer->line, "the kernel writes here");
    if (other->line.line) finding_locate(finding, other->line, "the kernel %s here", verb);
    finding_locate_buffer(finding, buffer);
    buffer->excused |= finding->severity == SEVERITY_ERROR;
    checker_report(checker, finding);
}

// A kernel's strong read may be polling for what a copy or a memset writes.
static bool are_rivals(const struct footprint *writer, enum access_class writes,
                       const struct footprint *other, enum access_class class) {
    if (class_is_strong(class) && (class_is_strong(writes) || writer->call)) return false;
    if (class_is_strong(writes) && other->call && !class_writes(class) && writer->listens)
        return false;
    return !(writes == WEAK_WRITE && class == WEAK_WRITE && writer->digest &&
             writer->digest == other->digest);
}

static bool find_race(struct checker *checker, struct buffer *buffer,
                      const struct footprint *writer, const struct footprint *other) {
    struct span bytes;
    for (enum access_class writes = WEAK_WRITE; class_writes(writes); writes++) {
        for (enum access_class class = 0; class < CLASS_COUNT; class ++) {
            if (!are_rivals(writer, writes, other, class) ||
                !overlap(writer, writes, other, class, &bytes))
                continue;
            report(checker, buffer, writer, other, class_writes(class), bytes);
            return true;
        }
    }
    return false;
}

static void compare(struct checker *checker, const struct work_order *order,
                    const struct visit_list *visits, const struct buffer_visit *visit) {
    FOR_EACH_ITEM (old, &visit->buffer->footprints) {
        if (comes_before(*old, order) || may_signal(visits, *old)) continue;
        // Which ended first is luck, so it must not show.
        const struct footprint *low = *old, *high = visit->footprint;
        if (low->stream > high->stream) low = high, high = *old;
        if (!find_race(checker, visit->buffer, low, high))
            find_race(checker, visit->buffer, high, low);
    }
}

static void check_birth(struct checker *checker, const struct work_order *order,
                        const struct buffer_visit *visit) {
    struct buffer *buffer = visit->buffer;
    const struct footprint *work = visit->footprint;
    if (!buffer->birth.position ||
        work_follows(order, buffer->birth.stream, buffer->birth.position))
        return;
    buffer->birth.position = 0;
    struct finding *finding = finding_create(FINDING_USE_AFTER_FREE, SEVERITY_ERROR);
    finding->kernel = work->launch.kernel;
    text_format(&finding->message,
                "%s uses memory from %s in a stream that never waited for the allocation",
                phrase_work(checker, work).text, buffer->made_by);
    text_add(&finding->help, "the memory may still be in its last use: allocate it in this stream, "
                             "or wait for an event recorded after the allocation");
    if (work->line.line) finding_locate(finding, work->line, "%s", "");
    finding_locate(finding, (struct location){.stack = work->launch.stack}, "%s",
                   work->call ? "" : "launched here");
    finding_locate_buffer(finding, buffer);
    checker_report(checker, finding);
}

void streams_check_free(struct checker *checker, const struct work_order *order,
                        const struct buffer *buffer, struct location where) {
    FOR_EACH_ITEM (item, &buffer->footprints) {
        const struct footprint *work = *item;
        if (buffer->freed || comes_before(work, order)) continue;
        struct finding *finding = finding_create(FINDING_USE_AFTER_FREE, SEVERITY_ERROR);
        finding->kernel = work->launch.kernel;
        text_format(&finding->message, "%s uses %s, whose free does not wait for it",
                    phrase_work(checker, work).text, phrase_buffer(buffer, 0).text);
        text_add(&finding->help, "free it in the same stream, or after an event or a graph's edge "
                                 "that follows this work");
        if (work->line.line) finding_locate(finding, work->line, "%s", "");
        finding_locate(finding, (struct location){.stack = work->launch.stack}, "%s",
                       work->call ? "" : "launched here");
        finding_locate(finding, where, "freed here, in another stream");
        finding_locate_buffer(finding, buffer);
        checker_report(checker, finding);
        return;
    }
}

// Whatever would race with the earlier work races with the later too.
static bool subsumes(const struct footprint *later, const struct footprint *earlier) {
    struct span first;
    for (int class = 0; class < CLASS_COUNT; class ++) {
        const struct spans *spans = &earlier->touched[class];
        if (spans_overlap(spans, &later->touched[class], &first) != spans_bytes(spans))
            return false;
    }
    return true;
}

static void remember(struct buffer *buffer, struct footprint *footprint) {
    for (struct spans *spans = footprint->touched; spans < footprint->touched + CLASS_COUNT;
         spans++) {
        if (spans->count <= FOOTPRINT_SPANS) continue;
        spans->count = spans->capacity = FOOTPRINT_SPANS;
        spans->items = reallocate(spans->items, FOOTPRINT_SPANS, sizeof *spans->items);
    }
    size_t kept = 0, count = buffer->footprints.count;
    for (size_t i = 0; i < count; i++) {
        struct footprint *old = buffer->footprints.items[i];
        if ((i == 0 && count == MOST_FOOTPRINTS) ||
            (old->stream == footprint->stream && subsumes(footprint, old)))
            destroy(old);
        else
            buffer->footprints.items[kept++] = old;
    }
    buffer->footprints.count = kept;
    LIST_PUSH(NULL, &buffer->footprints, footprint);
}

void streams_add(struct checker *checker, const struct work_order *order,
                 struct visit_list *visits) {
    FOR_EACH_ITEM (visit, visits) {
        visit->footprint->stream = order->stream;
        visit->footprint->position = order->position;
        visit->footprint->launches_before = checker->launches_compared;
        check_birth(checker, order, visit);
        compare(checker, order, visits, visit);
    }
    checker->launches_compared += visits->count && !visits->items[0].footprint->call;

    FOR_EACH_ITEM (visit, visits) {
        if (visit->buffer->freed)
            destroy(visit->footprint);
        else
            remember(visit->buffer, visit->footprint);
        guards_note(checker, visit->buffer);
    }
    free(visits->items);
    *visits = (struct visit_list){0};
}
