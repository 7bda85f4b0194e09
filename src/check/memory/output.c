#include "check/memory/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAP_CELLS = 2048, MOST_HOLES = 1 << 16, WIDEST_PADDING = 15, SMALL_RECORD_BYTES = 256 };

void output_note_store(struct watch *watch, struct usage *usage,
                       const struct stamped_access *access) {
    const struct abi_site *site = &watch->sites[stamp_site(&watch->layout, access->stamp)];
    if (usage->last_store == site) return;
    usage->last_store = site;
    uint32_t size = site_element_size(site, access->size);
    if (!usage->writer) {
        usage->writer = allocate_zeroed(1, sizeof *usage->writer);
        *usage->writer = (struct writer){
            .launch = watch->name,
            .store = checker_keep_location(watch->checker, site_location(watch, site)),
            .element_size = size,
            .updates = ptx_has(&site->form, PTX_MOD_UPDATE),
            .data_dependent = watch->serial,
            .indices_read = watch->kernel->indices_read,
        };
    }
    usage->writer->mixed_sizes |= size != usage->writer->element_size;
}

static uint32_t axes_apart(const uint32_t extent[3], uint64_t a, uint64_t b) {
    if (a == b) return 0;
    struct heddle_shape one = heddle_unflatten(heddle_shape_from(extent), a);
    struct heddle_shape other = heddle_unflatten(heddle_shape_from(extent), b);
    return (one.x != other.x) | (one.y != other.y) << 1 | (one.z != other.z) << 2;
}

void output_note_overlap(const struct watch *watch, struct usage *usage, uint64_t address,
                         uint64_t earlier, uint64_t later) {
    struct writer *writer = usage->writer;
    if (usage->last_overlap == later && usage->last_overlap_address == address) return;
    usage->last_overlap = later;
    usage->last_overlap_address = address;
    if (!writer->contested)
        writer->contested =
            allocate_zeroed(usage->buffer->size / writer->element_size / 64 + 1, sizeof(uint64_t));
    uint64_t element = (address - usage->buffer->address) / writer->element_size;
    writer->contested_count += !(writer->contested[element / 64] >> element % 64 & 1);
    writer->contested[element / 64] |= UINT64_C(1) << element % 64;
    writer->overlaps++;
    writer->indices_apart |=
        axes_apart(watch->name.block, stamp_thread(earlier), stamp_thread(later)) |
        axes_apart(watch->name.grid, stamp_block(&watch->layout, earlier),
                   stamp_block(&watch->layout, later))
            << 3;
}

// What became of the elements in one range of a buffer.
struct coverage {
    const struct writer *writer; // may be null
    struct span range;
    struct spans holes;
    uint32_t element_size;
    uint64_t elements, never;
};

static void count_elements(struct coverage *coverage) {
    uint32_t size = coverage->writer ? coverage->writer->element_size : 0;
    coverage->element_size = size ? size : 1;
    coverage->elements =
        divide_up(coverage->range.end - coverage->range.start, coverage->element_size);
    coverage->never = divide_up(spans_bytes(&coverage->holes), coverage->element_size);
}

// For the reports' map: "FIRST ELEMENTS SIZE NEVER MANY SHARE CELLS", where each cell stands for an
// equal share of the elements and is n(ever), o(nce) or m(any), the worst that it holds.
static void draw_map(const struct coverage *coverage, struct finding *finding) {
    uint64_t share = divide_up(coverage->elements, MAP_CELLS), size = coverage->element_size;
    uint64_t first = coverage->range.start / size, many = 0;
    char cells[MAP_CELLS + 1] = {0};
    memset(cells, 'o', divide_up(coverage->elements, share));
    FOR_EACH_ITEM (hole, &coverage->holes) {
        uint64_t from = (hole->start - coverage->range.start) / size / share;
        uint64_t to = (hole->end - 1 - coverage->range.start) / size / share;
        memset(cells + from, 'n', to - from + 1);
    }
    const uint64_t *contested = coverage->writer ? coverage->writer->contested : NULL;
    for (uint64_t i = 0; contested && i < coverage->elements; i++) {
        if (!(contested[(first + i) / 64] >> (first + i) % 64 & 1)) continue;
        cells[i / share] = 'm';
        many++;
    }
    text_release(&finding->coverage);
    const uint64_t numbers[] = {first, coverage->elements, size, coverage->never, many, share};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        text_format(&finding->coverage, "%" PRIu64 " ", numbers[i]);
    text_add(&finding->coverage, cells);
}

static struct phrase phrase_holes(const struct coverage *coverage) {
    struct phrase first = phrase_elements(coverage->holes.items[0], coverage->element_size);
    if (coverage->holes.count == 1)
        return phrase_format("%s %s never written", first.text,
                             coverage->never == 1 ? "was" : "were");
    return phrase_format("%s%" PRIu64 " of %" PRIu64
                         " elements were never written, the first being %s",
                         coverage->holes.count >= MOST_HOLES ? "at least " : "", coverage->never,
                         coverage->elements, first.text);
}

// The indices that vary in the launch, and that the kernel never reads.
static uint32_t unused_indices(const struct writer *writer) {
    uint32_t varying = 0;
    for (int axis = 0; axis < 3; axis++)
        varying |= (writer->launch.block[axis] > 1) << axis | (writer->launch.grid[axis] > 1)
                                                                  << (axis + 3);
    return varying & ~writer->indices_read;
}

static uint64_t thread_count(const struct writer *writer) {
    return extent_count(writer->launch.grid) * extent_count(writer->launch.block);
}

// Continues a message that has told of the holes.
static void explain_overlap(const struct writer *writer, struct finding *finding) {
    uint64_t count = writer->contested_count;
    text_format(&finding->message, ", while %" PRIu64 " element%s written %s%" PRIu64 " times%s",
                count, count == 1 ? " was" : "s were", writer->overlaps % count ? "about " : "",
                writer->overlaps / count + 1, count == 1 ? "" : " each");
    uint32_t unused = unused_indices(writer) & writer->indices_apart;
    uint32_t culprits = unused ? unused : writer->indices_apart;
    if (unused)
        text_format(&finding->message, ": %s %s never used", phrase_indices(unused, " and ").text,
                    unused & (unused - 1) ? "are" : "is");
    else
        text_format(&finding->message, ": threads that differ in %s store to the same element",
                    phrase_indices(culprits, " or ").text);
    text_release(&finding->help);
    text_format(&finding->help, "make the index of the store depend on %s%s",
                phrase_indices(culprits, " and ").text,
                culprits == 1 << 3 ? ": blockIdx.x * blockDim.x + threadIdx.x" : "");
}

static void explain_shortfall(const struct coverage *coverage, struct finding *finding) {
    const struct writer *writer = coverage->writer;
    uint64_t blocks = extent_count(writer->launch.grid), threads = thread_count(writer);
    uint64_t written = coverage->elements - coverage->never;
    uint64_t stored = spans_bytes(&writer->stored) / coverage->element_size;
    struct span copied;
    if (spans_overlap(&writer->stored, &coverage->holes, &copied)) {
        text_add(&finding->message, ": the kernel only copied unwritten memory into them");
        text_add(&finding->help,
                 "initialise the global or shared memory that the kernel copies from");
    } else if (stored && stored == written && stored % threads == 0 && !writer->read_whole_input) {
        text_format(&finding->message, ": %s block%s of %s cover%s %" PRIu64 " of %" PRIu64,
                    phrase_extent(writer->launch.grid).text, plural(blocks),
                    phrase_extent(writer->launch.block).text, blocks == 1 ? "s" : "", written,
                    coverage->elements);
        if (writer->launch.block[1] == 1 && writer->launch.grid[1] == 1)
            text_format(&finding->help,
                        "launch %" PRIu64
                        " blocks: round up, with (n + threads - 1) / threads, and "
                        "guard with if (i < n)",
                        divide_up(coverage->elements, stored / blocks));
        else
            text_add(&finding->help, "round the grid up along each axis, and guard each index");
    } else {
        text_format(&finding->message, ": its %" PRIu64 " thread%s wrote %" PRIu64 " of %" PRIu64,
                    threads, plural(threads), stored, coverage->elements);
        text_add(&finding->help,
                 "check the grid, the index and the guard against the size of the data; if the "
                 "rest is not meant to be written, copy only what is, or cudaMemset it first");
    }
}

static struct finding *describe_holes(struct checker *checker, const struct coverage *coverage,
                                      enum severity severity) {
    const struct writer *writer = coverage->writer;
    struct finding *finding = finding_create(FINDING_UNWRITTEN_OUTPUT, severity);
    finding->kernel = writer->launch.kernel;
    text_format(&finding->message, "after %s, %s", phrase_launch(checker, &writer->launch).text,
                phrase_holes(coverage).text);
    if (writer->contested_count)
        explain_overlap(writer, finding);
    else
        explain_shortfall(coverage, finding);
    finding_locate(finding, (struct location){.stack = writer->launch.stack}, "launched here");
    if (writer->store.line) finding_locate(finding, writer->store, "the kernel stores here");
    draw_map(coverage, finding);
    return finding;
}

static struct finding *race_on(const struct watch *watch, const struct buffer *buffer) {
    FOR_EACH_ITEM (finding, &watch->findings)
        if ((*finding)->kind == FINDING_GLOBAL_RACE && (*finding)->subject == buffer)
            return *finding;
    return NULL;
}

// Threads that ignore an index repeat each other's work. That is surely wrong if the launch has a
// thread for each element, whatever the buffer held before.
static void judge_overlap(struct watch *watch, struct buffer *buffer, const struct writer *writer) {
    struct coverage coverage = {.writer = writer, .range = {0, buffer->size}};
    coverage.holes = spans_complement(&writer->stored, coverage.range);
    count_elements(&coverage);
    struct finding *race = race_on(watch, buffer);
    if (race) draw_map(&coverage, race);
    bool is_misindexed = !writer->updates || unused_indices(writer) & writer->indices_apart;
    if (race && is_misindexed && coverage.never && writer->overlaps >= coverage.never / 2) {
        text_format(&race->message, "; %s", phrase_holes(&coverage).text);
        explain_overlap(writer, race);
    } else if (!race && coverage.never && writer->contested_count > 1) {
        uint64_t threads = thread_count(writer);
        bool one_each = threads >= coverage.elements && threads / 2 < coverage.elements;
        bool ignores = unused_indices(writer) & writer->indices_apart;
        // Flags scattered over an array overlap too, but do not pile up at its start.
        bool piled = one_each && writer->stored.count == 1 && !writer->stored.items[0].start &&
                     coverage.never > coverage.elements / 4;
        enum severity severity = ignores && one_each ? SEVERITY_ERROR : SEVERITY_WARNING;
        if (ignores || piled)
            LIST_PUSH(NULL, &watch->findings, describe_holes(watch->checker, &coverage, severity));
    }
    spans_release(&coverage.holes);
}

void output_end_launch(struct watch *watch, struct usage *usage) {
    if (!usage->writer) return;
    if (usage->writer->contested_count) judge_overlap(watch, usage->buffer, usage->writer);
    writer_destroy(usage->buffer->writer);
    usage->buffer->writer = usage->writer;
    usage->writer = NULL;
}

// Narrow holes that repeat, or lie in one small record, are the padding of a struct.
static bool is_padding(const struct coverage *coverage) {
    const struct spans *holes = &coverage->holes;
    bool odd = coverage->writer && coverage->writer->mixed_sizes;
    FOR_EACH_ITEM (hole, holes) {
        if (hole->end - hole->start > WIDEST_PADDING) return false;
        odd |= (hole->end - hole->start) % coverage->element_size != 0;
    }
    uint64_t bytes = coverage->range.end - coverage->range.start;
    struct span copied;
    if (coverage->writer && spans_overlap(&coverage->writer->stored, holes, &copied))
        odd |= bytes <= 2 * WIDEST_PADDING + 2 || holes->count > 1;
    if (odd) return holes->count > 1 || bytes <= SMALL_RECORD_BYTES;
    if (holes->count < 2) return bytes == WIDEST_PADDING + 1 && coverage->never == 1;
    uint64_t period = holes->items[1].start - holes->items[0].start;
    return period <= SMALL_RECORD_BYTES && coverage->never * 2 < coverage->elements &&
           period % (WIDEST_PADDING + 1) == 0 && holes->items[0].end % (WIDEST_PADDING + 1) == 0;
}

// The unused ends of a pitched allocation's rows.
static bool is_pitch(const struct buffer *buffer, const struct coverage *coverage) {
    uint64_t pitch = buffer->allocation ? buffer->allocation->pitch : 0;
    FOR_EACH_ITEM (hole, &coverage->holes)
        if (!pitch || hole->start % pitch < buffer->allocation->row_bytes ||
            hole->start / pitch != (hole->end - 1) / pitch)
            return false;
    return true;
}

// A kernel may be meant to fill only part of a buffer: one that appends through an atomic, or
// leaves a border. Stopping short where the threads run out, or writing nothing, is not that.
static bool is_surely_wrong(const struct coverage *coverage) {
    const struct writer *writer = coverage->writer;
    if (writer->data_dependent) return false;
    uint64_t stored = spans_bytes(&writer->stored) / coverage->element_size;
    uint64_t threads = thread_count(writer), written = coverage->elements - coverage->never;
    if (writer->contested_count > 1) return true;
    if (!stored) return !written;
    if (writer->read_whole_input && coverage->never > 1) return false;
    const struct spans *holes = &coverage->holes;
    if (holes->items[0].start == coverage->range.start &&
        holes->items[holes->count - 1].end == coverage->range.end)
        return false;
    if (stored % threads == 0 ||
        (threads < coverage->elements && stored < threads && stored > threads / 2))
        return true;
    // The last element alone: a guard that is off by one.
    return coverage->never == 1 && coverage->holes.items[0].end == coverage->range.end &&
           threads >= coverage->elements;
}

static void report_copy(struct checker *checker, const struct host_transfer *transfer,
                        struct buffer *buffer, const struct coverage *coverage) {
    struct location copy = {.stack = &transfer->call->stack};
    uint64_t bytes = spans_bytes(&coverage->holes);
    struct finding *finding;
    if (coverage->writer) {
        finding = describe_holes(checker, coverage,
                                 is_surely_wrong(coverage) ? SEVERITY_ERROR : SEVERITY_WARNING);
        finding_locate(finding, copy, "%" PRIu64 " unwritten byte%s copied back here", bytes,
                       plural(bytes));
    } else {
        finding = finding_create(FINDING_UNWRITTEN_OUTPUT, SEVERITY_WARNING);
        text_format(&finding->message, "%s copies back memory that no kernel has written: %s",
                    transfer->call->name, phrase_holes(coverage).text);
        text_add(&finding->help, "check that this is the buffer that the kernel writes");
        finding_locate(finding, copy, "copied here");
    }
    finding_locate_buffer(finding, buffer);
    checker_report(checker, finding);
}

void output_check_copy(struct checker *checker, const struct host_transfer *transfer,
                       struct buffer *source) {
    if (!source->written.bits || buffer_is_excused(checker, source)) return;
    struct spans rows = transfer_spans(transfer, &transfer->source, source);
    struct coverage coverage = {.writer = source->writer};
    FOR_EACH_ITEM (row, &rows)
        written_find_holes(&source->written, *row, MOST_HOLES, &coverage.holes);
    if (coverage.holes.count) {
        coverage.range = (struct span){rows.items[0].start, rows.items[rows.count - 1].end};
        count_elements(&coverage);
        if (!is_padding(&coverage) && !is_pitch(source, &coverage))
            report_copy(checker, transfer, source, &coverage);
    }
    spans_release(&coverage.holes);
    spans_release(&rows);
}
