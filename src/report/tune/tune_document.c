// tune's report as JSON.
#include "report/document.h"
#include "report/tune/conclusion.h"
#include "report/tune/tune.h"

static json_t *real_if(bool known, double value) {
    return known ? document_real(value) : json_null();
}

static json_t *describe_rewrites(const struct tune_result *result,
                                 const struct candidate *candidate) {
    struct arena scratch = {0};
    json_t *rewrites = json_array();
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
        if (rewrites_have(&candidate->rewrites, kind))
            json_array_append_new(rewrites,
                                  json_string(rewrite_words(&scratch, &candidate->rewrites, kind,
                                                            result->summary.axes)));
    arena_release(&scratch);
    return rewrites;
}

// Beside the best candidate's rewrites.
static json_t *describe_gains(const struct conclusion *conclusion) {
    json_t *gains = json_array();
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++) {
        double gain = conclusion->offer ? conclusion->offer->gains[kind] : 0;
        if (rewrites_have(&conclusion->best->rewrites, kind))
            json_array_append_new(gains, real_if(gain > 0, gain));
    }
    return gains;
}

static json_t *describe_candidate(const struct tune_result *result,
                                  const struct candidate *candidate) {
    if (!candidate) return json_null();
    return document_object((struct document_field[]){
        {"grid", document_shape(candidate->shape.grid)},
        {"block", document_shape(candidate->shape.block)},
        {"rewrites", describe_rewrites(result, candidate)},
        {"time_us", real_if(candidate->state == CANDIDATE_TIMED, candidate->time_us)},
        {"spread_us", real_if(candidate->runs > 1, candidate->spread_us)},
        {"runs", document_count(candidate->runs)},
        {0},
    });
}

static void add_candidates(json_t *launch, const struct tune_result *result) {
    json_t *timed = json_array(), *rejected = json_array();
    FOR_EACH_ITEM (candidate, &result->candidates) {
        if (candidate->state == CANDIDATE_UNTRIED) continue;
        json_t *described = describe_candidate(result, candidate);
        if (candidate->state != CANDIDATE_TIMED)
            json_object_set_new(described, "why",
                                json_string(candidate_state_name(candidate->state)));
        json_array_append_new(candidate->state == CANDIDATE_TIMED ? timed : rejected, described);
    }
    json_object_set_new(launch, "candidates", timed);
    json_object_set_new(launch, "rejected", rejected);
}

static json_t *describe_edit(const struct conclusion *conclusion) {
    const struct launch_edit *edit = &conclusion->edit;
    if (!conclusion->improved || !edit->old_text) return json_null();
    return document_object((struct document_field[]){
        {"file", document_string(conclusion->result->place.file)},
        {"line", document_count(edit->line)},
        {"old", document_string(edit->old_text)},
        {"new", document_string(edit->new_text)},
        {"any_size", json_boolean(edit->any_size)},
        {0},
    });
}

static json_t *describe_launch(const struct trial *trial, const struct conclusion *conclusion) {
    static const char *const statuses[] = {"unfinished", "searched", "out-of-time", "left-alone",
                                           "left-alone"};
    const struct tune_result *result = conclusion->result;
    const struct tune_summary *summary = &result->summary;
    json_t *launch = json_object();
    json_object_set_new(launch, "kernel", document_string(summary->kernel));
    json_object_set_new(launch, "defines", trial_defines(trial));
    json_object_set_new(launch, "count", document_count(result->count));
    json_object_set_new(launch, "status", json_string(statuses[summary->status]));
    json_object_set_new(launch, "reason", document_string(summary->reason.text));
    json_object_set_new(launch, "bytes", real_if(summary->bytes > 0, summary->bytes));
    json_object_set_new(launch, "tolerance", real_if(conclusion->check, summary->tolerance));
    json_object_set_new(launch, "search_us", document_real(summary->search_us));
    json_object_set_new(launch, "original", describe_candidate(result, conclusion->original));
    json_object_set_new(launch, "best", describe_candidate(result, conclusion->best));
    json_object_set_new(launch, "occupancy_choice",
                        describe_candidate(result, conclusion->fullest));
    json_object_set_new(launch, "rewrite_gains", describe_gains(conclusion));
    json_object_set_new(launch, "not_rewritten", document_string(summary->not_rewritten));
    json_object_set_new(launch, "edit", describe_edit(conclusion));
    add_candidates(launch, result);
    return launch;
}

static json_t *describe_run(const struct trial *trial) {
    const struct tune_results *results = &trial->results;
    bool ran = trial->status == TRIAL_OK;
    return document_object((struct document_field[]){
        {"defines", trial_defines(trial)},
        {"status", document_string(trial_status_name(trial))},
        {"original_us", real_if(ran, trial_original_us(trial))},
        {"best_us", real_if(ran, trial_best_us(trial))},
        {"copy_bytes_per_second", real_if(results->copy_rate > 0, results->copy_rate * 1e6)},
        {0},
    });
}

json_t *tune_describe(const struct trials *trials) {
    json_t *document = trials_document(trials, "tune"), *launches = json_array(),
           *runs = json_array();
    FOR_EACH_ITEM (trial, trials) {
        json_array_append_new(runs, describe_run(trial));
        FOR_EACH_ITEM (result, &trial->results.launches) {
            struct arena scratch = {0};
            struct conclusion conclusion = conclusion_of(&scratch, trials, result);
            json_array_append_new(launches, describe_launch(trial, &conclusion));
            arena_release(&scratch);
        }
    }
    const struct trial *fastest = trials_fastest(trials);
    json_object_set_new(document, "best_defines", fastest ? trial_defines(fastest) : json_null());
    json_object_set_new(document, "runs", runs);
    json_object_set_new(document, "launches", launches);
    return document;
}
