// A plan as JSON. docs/plan.md lists the fields.
#include "report/document.h"
#include "report/limiters.h"
#include "report/plan/words.h"

static json_t *shape_of(struct heddle_shape shape) {
    return json_pack("[ooo]", document_count(shape.x), document_count(shape.y),
                     document_count(shape.z));
}

static json_t *launch_of(const struct heddle_plan *plan) {
    return document_object((struct document_field[]){
        {"valid", json_boolean(plan->valid)},
        {"grid", shape_of(plan->grid)},
        {"block", shape_of(plan->block)},
        {"blocks_per_sm", document_count(plan->occupancy.blocks_per_sm)},
        {"occupancy", document_real(plan->occupancy.fraction)},
        {"limiters", limiters_json(&plan->occupancy)},
        {"waves", document_real(plan->waves.count)},
        {"covers", json_boolean(plan->covers)},
        {0},
    });
}

static json_t *details_of(const struct plan_report *report) {
    const struct heddle_plan *plan = &report->plan;
    const struct heddle_warp_layout *layout = &plan->layout;
    json_t *allowed = json_object();
    for (unsigned resource = 0; plan->valid && resource < HEDDLE_RESOURCE_COUNT; resource++)
        if (plan->occupancy.allowed[resource] != HEDDLE_UNLIMITED)
            json_object_set_new(allowed, heddle_resource_name(resource),
                                document_count(plan->occupancy.allowed[resource]));
    return document_object((struct document_field[]){
        {"size", report->sized ? shape_of(plan->size) : NULL},
        {"threads_past_edge", document_count(plan->threads_past_edge)},
        {"idle_lanes", document_count(layout->idle_lanes)},
        {"rows_per_warp", document_count(layout->rows)},
        {"sectors_per_request", document_real(layout->sectors)},
        {"ideal_sectors_per_request", document_real(layout->ideal_sectors)},
        {"warps_per_sm", document_count(plan->occupancy.warps_per_sm)},
        {"blocks_allowed", allowed},
        {"blocks_per_wave", document_count(plan->waves.blocks_per_wave)},
        {"last_wave_fill", document_real(plan->waves.last_fill)},
        {"wide_indices", json_boolean(plan->wide_indices)},
        {0},
    });
}

static json_t *kernel_of(const struct plan_kernel *kernel) {
    const struct heddle_kernel *needs = &kernel->needs;
    return document_object((struct document_field[]){
        {"kernel", document_string(kernel->name)},
        {"registers", document_count(needs->registers)},
        {"registers_from", document_string(kernel->origin)},
        {"static_shared", document_count(needs->static_shared)},
        {"dynamic_shared", document_count(needs->dynamic_shared)},
        {"barriers", document_count(needs->barriers)},
        {"max_threads", needs->max_threads ? document_count(needs->max_threads) : json_null()},
        {"local_bytes", document_count(kernel->local_bytes)},
        {0},
    });
}

static json_t *violations_of(const struct plan_report *report) {
    json_t *violations = json_array();
    for (size_t i = 0; i < report->plan.validity.count; i++) {
        const struct heddle_violation *violation = &report->plan.validity.violations[i];
        json_array_append_new(
            violations,
            document_object((struct document_field[]){
                {"rule", document_string(heddle_rule_name(violation->rule))},
                {"asked", document_count(violation->asked)},
                {"limit", document_count(violation->limit)},
                {"message", document_string(plan_violation_text(report->arena, violation))},
                {0},
            }));
    }
    return violations;
}

static json_t *candidates_of(const struct plan_report *report) {
    json_t *candidates = json_array();
    for (size_t i = 0; report->chosen && i < report->ranked; i++) {
        json_t *candidate = launch_of(&report->ranking[i]);
        json_object_set_new(candidate, "reason",
                            json_string(plan_reason_text(report, &report->ranking[i])));
        json_array_append_new(candidates, candidate);
    }
    return candidates;
}

static json_t *place_of(const struct heddle_place *place) {
    return document_object((struct document_field[]){
        {"element", shape_of(place->element)},
        {"block", shape_of(place->block)},
        {"thread", shape_of(place->thread)},
        {"warp", document_count(place->warp)},
        {"lane", document_count(place->lane)},
        {0},
    });
}

static json_t *report_of(const struct plan_report *report) {
    json_t *result = launch_of(&report->plan), *advice = json_array();
    struct plan_rows rows = plan_advice(report);
    FOR_EACH_ITEM (row, &rows.list) json_array_append_new(advice, json_string(row->cells[1]));
    json_object_update_new(result, details_of(report));
    json_object_update_new(result, kernel_of(&report->kernel));
    json_object_update_new(
        result, document_object((struct document_field[]){
                    {"violations", violations_of(report)},
                    {"nearest", report->nearest.valid ? launch_of(&report->nearest) : NULL},
                    {"candidates", candidates_of(report)},
                    {"place", report->located ? place_of(&report->place) : NULL},
                    {"advice", advice},
                    {"code", document_string(plan_code(report))},
                    {0},
                }));
    return result;
}

// The same fields, with null for all that describes a launch.
static json_t *unshaped_report_of(const struct plan_report *report) {
    struct plan_report judged = *report;
    struct heddle_shape one = heddle_shape_make(1, 1, 1);
    judged.plan = heddle_judge(report->device, &report->kernel.needs, one, one, one);
    json_t *result = report_of(&judged), *value;
    const char *key;
    json_object_foreach(result, key, value) json_object_set_new(result, key, json_null());
    json_object_update_new(result, kernel_of(&report->kernel));
    json_object_update_new(result, json_pack("{s:b, s:[], s:[], s:[o]}", "valid", true,
                                             "violations", "candidates", "advice",
                                             document_string(plan_tie_text(report))));
    return result;
}

static json_t *entry_of(const struct plan_report *report) {
    return report->tie ? unshaped_report_of(report) : report_of(report);
}

json_t *plan_document(const struct plan_report *reports, size_t count) {
    size_t shown = 0;
    while (shown < count && reports[shown].plan.valid) shown++;
    json_t *document = document_create("plan", reports->device->name);
    json_object_update_new(document, entry_of(&reports[shown < count ? shown : 0]));
    json_t *kernels = json_array();
    for (size_t i = 0; i < count && reports[i].kernel.name; i++)
        json_array_append_new(kernels, entry_of(&reports[i]));
    json_object_set_new(document, "kernels", kernels);
    return document;
}
