// Both ends of the records that carry tuning's results.
#include "tune/results.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CANDIDATES = 1 << 16 };

void results_send_summary(struct sink *sink, const struct tune_summary *summary,
                          const struct host_stack *stack) {
    struct text line = {0};
    record_begin(&line, "tune-summary");
    record_add_number(&line, "group", summary->group);
    record_add(&line, "kernel", summary->kernel);
    record_add_number(&line, "status", summary->status);
    record_add(&line, "reason", summary->reason.text);
    record_add(&line, "not-rewritten", summary->not_rewritten);
    record_add(&line, "file", summary->reason.file);
    record_add_number(&line, "line", summary->reason.line);
    record_add_numbers(&line, "axes",
                       (uint64_t[]){summary->axes[0], summary->axes[1], summary->axes[2]}, 3);
    record_add_numbers(&line, "busy", summary->busy, 3);
    record_add_number(&line, "registers", summary->registers);
    record_add_number(&line, "planned", summary->planned);
    record_add_real(&line, "bytes", summary->bytes);
    record_add_real(&line, "tolerance", summary->tolerance);
    record_add_real(&line, "search", summary->search_us);
    if (stack) record_add_stack(&line, "stack", stack);
    sink_send(sink, &line);
}

static const char *keep(struct tune_results *results, const struct record *record,
                        const char *key) {
    const char *value = record_get(record, key);
    return value ? arena_string(&results->arena, value, strlen(value)) : NULL;
}

static void receive_summary(struct tune_results *results, struct tune_result *result,
                            const struct record *record) {
    struct tune_summary *summary = &result->summary;
    uint64_t axes[3];
    summary->kernel = keep(results, record, "kernel");
    summary->status = (enum tune_status)min_u64(record_number(record, "status"), TUNE_NO_PTX);
    summary->reason =
        (struct shape_reason){keep(results, record, "reason"), keep(results, record, "file"),
                              (uint32_t)record_number(record, "line")};
    summary->not_rewritten = keep(results, record, "not-rewritten");
    record_numbers(record, "axes", axes, 3);
    for (unsigned axis = 0; axis < 3; axis++)
        summary->axes[axis] = (enum axis_equivalence)min_u64(axes[axis], AXIS_STRIDED);
    record_numbers(record, "busy", summary->busy, 3);
    summary->registers = record_number(record, "registers");
    summary->planned = record_number(record, "planned");
    summary->bytes = record_real(record, "bytes");
    summary->tolerance = record_real(record, "tolerance");
    summary->search_us = record_real(record, "search");
    if (record_get(record, "stack")) result->place.frames = keep(results, record, "stack");
}

void results_send_candidate(struct sink *sink, uint64_t group, size_t index,
                            const struct candidate *candidate) {
    struct text line = {0};
    record_begin(&line, "tune-candidate");
    record_add_number(&line, "group", group);
    record_add_number(&line, "index", index);
    record_add_shape(&line, "grid", candidate->shape.grid);
    record_add_shape(&line, "block", candidate->shape.block);
    uint64_t rewrites[2] = {0};
    _Static_assert(sizeof candidate->rewrites <= sizeof rewrites, "they are sent as their bytes");
    memcpy(rewrites, &candidate->rewrites, sizeof candidate->rewrites);
    record_add_numbers(&line, "rewrites", rewrites, COUNT_OF(rewrites));
    record_add_number(&line, "fullest", candidate->fullest);
    record_add_number(&line, "state", candidate->state);
    record_add_real(&line, "time", candidate->time_us);
    record_add_real(&line, "spread", candidate->spread_us);
    record_add_number(&line, "runs", candidate->runs);
    sink_send(sink, &line);
}

static void receive_candidate(struct tune_results *results, struct tune_result *result,
                              const struct record *record) {
    uint64_t index = record_number(record, "index");
    if (index >= MAX_CANDIDATES) return;
    while (result->candidates.count <= index)
        LIST_PUSH(&results->arena, &result->candidates, (struct candidate){0});
    struct candidate *candidate = &result->candidates.items[index];
    record_shape(record, "grid", candidate->shape.grid);
    record_shape(record, "block", candidate->shape.block);
    uint64_t rewrites[2];
    record_numbers(record, "rewrites", rewrites, COUNT_OF(rewrites));
    memcpy(&candidate->rewrites, rewrites, sizeof candidate->rewrites);
    candidate->fullest = record_number(record, "fullest");
    candidate->state = (enum candidate_state)record_number(record, "state");
    candidate->time_us = record_real(record, "time");
    candidate->spread_us = record_real(record, "spread");
    candidate->runs = (uint32_t)record_number(record, "runs");
}

void results_send_count(struct sink *sink, uint64_t group, uint64_t count) {
    struct text line = {0};
    record_begin(&line, "tune-count");
    record_add_number(&line, "group", group);
    record_add_number(&line, "count", count);
    sink_send(sink, &line);
}

void results_send_broken(struct sink *sink, uint64_t group, unsigned assumptions) {
    struct text line = {0};
    record_begin(&line, "tune-broken");
    record_add_number(&line, "group", group);
    record_add_number(&line, "assumptions", assumptions);
    sink_send(sink, &line);
}

void results_send_offer(struct sink *sink, uint64_t group, const struct tune_offer *offer) {
    struct text line = {0};
    uint64_t gains[REWRITE_KIND_COUNT]; // the doubles' bits
    memcpy(gains, offer->gains, sizeof gains);
    record_begin(&line, "tune-offer");
    record_add_number(&line, "group", group);
    record_add_number(&line, "index", offer->index);
    record_add_numbers(&line, "gains", gains, COUNT_OF(gains));
    record_add_number(&line, "all-distinct", offer->all_distinct);
    record_add(&line, "launcher", offer->launcher);
    sink_send(sink, &line);
}

static void receive_offer(struct tune_results *results, struct tune_result *result,
                          const struct record *record) {
    struct tune_offer offer = {.index = record_number(record, "index"),
                               .launcher = keep(results, record, "launcher"),
                               .all_distinct = record_number(record, "all-distinct")};
    uint64_t gains[REWRITE_KIND_COUNT];
    record_numbers(record, "gains", gains, COUNT_OF(gains));
    memcpy(offer.gains, gains, sizeof gains);
    LIST_PUSH(&results->arena, &result->offers, offer);
}

void results_send_total(struct sink *sink, enum tune_total total, double amount) {
    struct text line = {0};
    record_begin(&line, "tune-total");
    record_add_number(&line, "total", total);
    record_add_real(&line, "amount", amount);
    sink_send(sink, &line);
}

void results_send_card(struct sink *sink, const char *title, uint64_t driver_version,
                       double copy_rate) {
    struct text line = {0};
    record_begin(&line, "tune-card");
    record_add(&line, "title", title);
    record_add_number(&line, "driver", driver_version);
    record_add_real(&line, "copy-rate", copy_rate);
    sink_send(sink, &line);
}

// A group starts with its original, of which nothing may be known yet.
static struct tune_result *result_for(struct tune_results *results, const struct record *record) {
    uint64_t process = record_number(record, "pid"), group = record_number(record, "group");
    for (size_t i = results->launches.count; i-- > 0;) {
        struct tune_result *result = &results->launches.items[i];
        if (result->process == process && result->summary.group == group) return result;
    }
    struct tune_result result = {.summary.group = group, .process = process, .count = 1};
    LIST_PUSH(&results->arena, &result.candidates, (struct candidate){0});
    LIST_PUSH(&results->arena, &results->launches, result);
    return &results->launches.items[results->launches.count - 1];
}

const struct tune_result *results_receive(struct tune_results *results,
                                          const struct record *record) {
    struct tune_result *result = NULL;
    if (record_is(record, "tune-summary")) {
        receive_summary(results, result = result_for(results, record), record);
    } else if (record_is(record, "tune-candidate")) {
        receive_candidate(results, result = result_for(results, record), record);
    } else if (record_is(record, "tune-count")) {
        result_for(results, record)->count = record_number(record, "count");
    } else if (record_is(record, "tune-broken")) {
        result_for(results, record)->candidates.broken =
            (unsigned)record_number(record, "assumptions");
    } else if (record_is(record, "tune-offer")) {
        receive_offer(results, result_for(results, record), record);
    } else if (record_is(record, "tune-total")) {
        uint64_t total = record_number(record, "total");
        if (total < TOTAL_COUNT) results->totals[total] += record_real(record, "amount");
    } else if (record_is(record, "tune-card")) {
        results->card = keep(results, record, "title");
        results->driver_version = record_number(record, "driver");
        results->copy_rate = record_real(record, "copy-rate");
    }
    return result;
}

static double total_us(const struct tune_result *result, const struct candidate *candidate) {
    return candidate->state == CANDIDATE_TIMED ? candidate->time_us * (double)result->count : 0;
}

double result_original_us(const struct tune_result *result) {
    return total_us(result, result->candidates.items);
}

double result_best_us(const struct tune_result *result) {
    return total_us(result, candidates_best(&result->candidates));
}

static int compare_costs(const void *left, const void *right) {
    const struct tune_result *a = left, *b = right;
    double cost_a = result_original_us(a), cost_b = result_original_us(b);
    if (cost_a != cost_b) return cost_a > cost_b ? -1 : 1;
    return (a->summary.group > b->summary.group) - (a->summary.group < b->summary.group);
}

void results_sort(struct tune_results *results) {
    if (results->launches.count > 1)
        qsort(results->launches.items, results->launches.count, sizeof *results->launches.items,
              compare_costs);
}
