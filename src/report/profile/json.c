// The profile as a JSON document. docs/json.md lists its fields.
#include "report/document.h"
#include "report/limiters.h"
#include "report/profile/report.h"

#include <stdlib.h>
#include <string.h>

static void set_count(json_t *object, const char *key, uint64_t value) {
    json_object_set_new(object, key, document_count(value));
}

static void set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, document_real(value));
}

static void set_string(json_t *object, const char *key, const char *value) {
    json_object_set_new(object, key, document_string(value));
}

static json_t *add_member(json_t *object, const char *key, json_t *member) {
    json_object_set_new(object, key, member);
    return member;
}

static json_t *add_element(json_t *array) {
    json_t *element = json_object();
    json_array_append_new(array, element);
    return element;
}

static void set_traffic(json_t *parent, enum traffic traffic, const struct traffic_counts *counts) {
    json_t *object = add_member(parent, traffic_name(traffic), json_object());
    set_count(object, "requests", counts->requests);
    if (traffic_unit(traffic)) set_count(object, traffic_unit(traffic), counts->units);
    if (traffic_is_global(traffic)) {
        set_count(object, "ideal_sectors", counts->ideal);
        set_count(object, "cache_lines", counts->lines);
    }
    if (traffic_is_shared(traffic)) set_count(object, "ideal_wavefronts", counts->ideal);
    set_count(object, "lanes", counts->lanes);
    set_count(object, "bytes", counts->bytes);
    if (traffic_is_atomic(traffic)) set_count(object, "collisions", counts->collisions);
}

static void set_counters(json_t *object, const struct counters *counters) {
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
        set_traffic(object, traffic, &counters->traffic[traffic]);
    const struct work_counts *work = &counters->work;
    set_count(object, "instructions", work->instructions);
    set_real(object, "active_lanes",
             work->instructions ? WARP_SIZE * counters_lane_use(counters) : 0);
    set_count(object, "branches", work->branches);
    set_count(object, "divergent_branches", work->divergent_branches);
    set_count(object, "barriers", work->barriers);
    set_real(object, "barrier_imbalance", counters_barrier_imbalance(counters));
    json_t *flops = add_member(object, "flops", json_object());
    set_count(flops, "half", work->half_operations);
    set_count(flops, "single", work->float_operations);
    set_count(flops, "double", work->double_operations);
    set_count(flops, "tensor", work->tensor_operations);
}

static void set_place(json_t *object, const struct line_profile *line) {
    bool in_source = line && *line->file;
    set_string(object, "file", in_source ? line->file : NULL);
    json_object_set_new(object, "line", in_source ? json_integer(line->line) : json_null());
    if (line && !in_source) set_count(object, "ptx_line", line->line);
}

static void set_advice(json_t *parent, const struct advice_list *list) {
    json_t *array = add_member(parent, "advice", json_array());
    FOR_EACH_ITEM (advice, list) {
        json_t *object = add_element(array);
        set_string(object, "kind", advice->kind);
        set_place(object, advice->line);
        set_string(object, "message", advice->message);
        set_string(object, "help", advice->help);
        set_real(object, "gain", advice->gain);
    }
}

static void set_occupancy(json_t *object, const struct assessment *assessment) {
    const struct kernel_resources *resources = &assessment->profile->resources;
    set_count(object, "registers", resources->kernel.registers);
    set_string(object, "registers_from", resources_origin_name(resources->origin));
    set_count(object, "static_shared_bytes", resources->kernel.static_shared);
    set_count(object, "dynamic_shared_bytes", resources->kernel.dynamic_shared);
    set_count(object, "local_bytes", resources->local_bytes);
    set_real(object, "occupancy", assessment->occupancy.fraction);
    set_count(object, "blocks_per_sm", assessment->occupancy.blocks_per_sm);
    json_object_set_new(object, "limiters", limiters_json(&assessment->occupancy));
    set_real(object, "waves", assessment->waves.count);
    set_real(object, "last_wave_fill", assessment->waves.last_fill);
}

static void set_roofline(json_t *parent, const struct roofline *roofline, uint64_t footprint) {
    json_t *object = add_member(parent, "roofline", json_object());
    set_string(object, "precision", roofline->precision);
    set_count(object, "flops", (uint64_t)roofline->operations);
    set_count(object, "bytes", footprint);
    set_real(object, "intensity", roofline->intensity);
    set_real(object, "uncached_intensity", roofline->uncached_intensity);
    set_real(object, "ridge", roofline->ridge);
    set_real(object, "attainable_flops_per_second", roofline->attainable);
    set_real(object, "flops_per_second", roofline->achieved);
    set_string(object, "bound", roofline->memory_bound ? "memory" : "compute");
}

static void set_limits(json_t *parent, const struct reviewed_launch *launch) {
    set_string(parent, "limited_by", limit_name(launch->assessment.estimate.binding));
    json_t *shares = add_member(parent, "limits", json_object());
    for (enum cost_limit limit = 0; limit < LIMIT_COUNT; limit++)
        set_real(shares, limit_name(limit), limit_share(&launch->assessment, limit));
    set_real(parent, "bytes_per_second", bytes_a_second(launch));
}

// For bench/model/refit alone. The numbers change with the model.
static void set_model_counts(json_t *parent, const struct reviewed_launch *launch) {
    double fields[COST_WORK_FIELDS];
    memcpy(fields, &launch->assessment.launch.work, sizeof fields);
    json_t *counts = add_member(parent, "model_counts", json_array());
    for (size_t i = 0; i < COST_WORK_FIELDS; i++)
        json_array_append_new(counts, document_real(fields[i]));
    set_string(parent, "symbol", launch->profile->kernel);
}

static void set_launch(json_t *object, const struct reviewed_launch *launch) {
    const struct launch_profile *profile = launch->profile;
    set_string(object, "kernel", launch->name);
    json_object_set_new(object, "grid", document_shape(profile->grid));
    json_object_set_new(object, "block", document_shape(profile->block));
    set_count(object, "count", profile->count);
    set_count(object, "ended_early", profile->failed);
    json_object_set_new(object, "sampled", json_boolean(profile->sampled));
    set_count(object, "blocks_counted", profile->watched_blocks);
    set_occupancy(object, &launch->assessment);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        set_real(object, metric_name(metric), launch->metrics[metric]);
    set_real(object, "estimated_us", 1e6 * launch->assessment.seconds);
    set_limits(object, launch);
    if (getenv("HEDDLE_MODEL_COUNTS")) set_model_counts(object, launch);
    set_counters(object, &profile->total);
    set_roofline(object, &launch->assessment.roofline, profile->footprint);

    json_t *lines = add_member(object, "lines", json_array());
    FOR_EACH_ITEM (line, &profile->lines) {
        json_t *element = add_element(lines);
        set_place(element, line);
        set_real(element, "cost", line_share(launch, line));
        set_counters(element, &line->counters);
    }
    set_advice(object, &launch->advice);
}

static void set_copies(json_t *parent, const struct profile_report *report) {
    static const char *const keys[] = {"to_device", "to_host", "on_device"};
    json_t *copies = add_member(parent, "copies", json_object());
    for (enum copy_direction way = 0; way < COPY_DIRECTION_COUNT; way++) {
        json_t *object = add_member(copies, keys[way], json_object());
        set_count(object, "count", report->program->copies[way].count);
        set_count(object, "bytes", report->program->copies[way].bytes);
        set_real(object, "estimated_us", 1e6 * report->balance.copy_seconds[way]);
    }
}

json_t *profile_report_document(const struct profile_report *report) {
    json_t *document = document_create("profile", report->device->name);
    set_count(document, "processes", report->processes);
    set_count(document, "launches_not_selected", report->program->passed_over);
    json_t *launches = add_member(document, "launches", json_array());
    FOR_EACH_ITEM (launch, &report->launches) set_launch(add_element(launches), launch);
    set_copies(document, report);
    set_advice(document, &report->advice);
    return document;
}
