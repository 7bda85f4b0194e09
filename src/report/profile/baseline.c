// Kernels are matched by name, whatever their shapes, since a new shape is a common cause.
#include "report/profile/baseline.h"

#include "report/document.h"
#include "support/demangle.h"
#include "support/file.h"
#include "support/utf8.h"

#include <string.h>

static const struct counter {
    const char *group, *key, *title;
} counters[] = {
    {NULL, "instructions", "instructions"},
    {NULL, "divergent_branches", "divergent branches"},
    {"global_load", "sectors", "global load sectors"},
    {"global_store", "sectors", "global store sectors"},
    {"global_atomic", "sectors", "global atomic sectors"},
    {"global_atomic", "collisions", "global atomic collisions"},
    {"shared_load", "wavefronts", "shared load wavefronts"},
    {"shared_store", "wavefronts", "shared store wavefronts"},
    {"shared_atomic", "wavefronts", "shared atomic wavefronts"},
    {"shared_atomic", "collisions", "shared atomic collisions"},
    {"local_load", "bytes", "local bytes loaded"},
    {"local_store", "bytes", "local bytes stored"},
    {"constant_load", "addresses", "constant addresses"},
    {"texture_fetch", "bytes", "texture bytes"},
    {NULL, "count", "launches"},
};

enum { LAUNCHES = COUNT_OF(counters) - 1 };

json_t *baseline_read(const char *path, struct error *error) {
    struct text text = {0};
    if (!file_read(path, SIZE_MAX, &text, error)) return NULL;
    size_t mark = utf8_mark_length(text_string(&text));
    json_error_t problem;
    json_t *document = json_loadb(text_string(&text) + mark, text.length - mark, 0, &problem);
    text_release(&text);
    const char *command = json_string_value(json_object_get(document, "command"));
    if (command && strcmp(command, "profile") == 0 &&
        json_is_array(json_object_get(document, "launches")))
        return document;
    if (document)
        error_set(error, "the baseline %s is not a report of heddle profile", path);
    else
        error_set(error, "the baseline %s is not JSON in UTF-8: line %d: %s", path, problem.line,
                  problem.text);
    error_help(error, "write it with heddle profile --json %s", path);
    json_decref(document);
    return NULL;
}

// {kernel: [a total for each counter]}
static json_t *totals_of(const json_t *document) {
    json_t *kernels = json_object();
    size_t index;
    const json_t *launch;
    json_array_foreach(json_object_get(document, "launches"), index, launch) {
        const char *name = json_string_value(json_object_get(launch, "kernel"));
        if (!name) continue;
        const json_t *before = json_object_get(kernels, name);
        json_t *totals = json_array();
        for (size_t i = 0; i < COUNT_OF(counters); i++) {
            const json_t *group =
                counters[i].group ? json_object_get(launch, counters[i].group) : launch;
            json_array_append_new(
                totals, json_real(json_number_value(json_array_get(before, i)) +
                                  json_number_value(json_object_get(group, counters[i].key))));
        }
        json_object_set_new(kernels, name, totals);
    }
    return kernels;
}

static double total_at(const json_t *totals, size_t counter) {
    return json_number_value(json_array_get(totals, counter));
}

static void compare_kernel(const char *name, const json_t *old, const json_t *new, double tolerance,
                           json_t *regressions, struct terminal *log) {
    struct arena arena = {0};
    double limit = 1 + tolerance / 100;
    for (size_t i = 0; i < LAUNCHES; i++) {
        double before = total_at(old, i) / total_at(old, LAUNCHES);
        double now = total_at(new, i) / total_at(new, LAUNCHES);
        // Neither more launches of the same, nor the same work in fewer, is the kernel's doing.
        if (now <= limit * before || total_at(new, i) <= limit * total_at(old, i)) continue;
        struct error error;
        error_set(&error,
                  "%s has grown from %s to %s %s a launch, by more than the %g%% of --tolerance",
                  demangle_brief(&arena, name), units_count((uint64_t)before).text,
                  units_count((uint64_t)now).text, counters[i].title, tolerance);
        terminal_error(log, &error);
        const char *path = counters[i].group
                               ? arena_format(&arena, "%s.%s", counters[i].group, counters[i].key)
                               : counters[i].key;
        json_array_append_new(regressions,
                              json_pack("{s:s, s:s, s:f, s:f}", "kernel", name, "counter", path,
                                        "baseline", before, "now", now));
    }
    arena_release(&arena);
}

bool baseline_compare(const json_t *baseline, json_t *document, double tolerance,
                      struct terminal *log) {
    json_t *old = totals_of(baseline), *new = totals_of(document), *regressions = json_array();
    const char *name;
    json_t *totals;
    json_object_foreach(new, name, totals) {
        if (json_object_get(old, name))
            compare_kernel(name, json_object_get(old, name), totals, tolerance, regressions, log);
        else
            terminal_note(log, "%s is not in the baseline", name);
    }
    json_object_foreach(old, name, totals) if (!json_object_get(new, name))
        terminal_note(log, "%s is in the baseline, and did not run", name);
    json_object_set_new(document, "regressions", regressions);
    json_decref(old);
    json_decref(new);
    return json_array_size(regressions) == 0;
}
