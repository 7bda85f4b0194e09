// Names, sums and describes trials.
#include "report/tune/trial.h"

#include "report/document.h"

static const struct {
    const char *name, *text;
} statuses[] = {
    [TRIAL_NOT_RUN] = {"not-run", "not run"},
    [TRIAL_OK] = {"ok", "ok"},
    [TRIAL_NOT_BUILT] = {"build-failed", "the build failed"},
    [TRIAL_REFUSED] = {"refused", "a launch was refused"},
    [TRIAL_FAILED] = {"failed", "a kernel faulted"},
    [TRIAL_INTERRUPTED] = {"interrupted", "interrupted"},
    [TRIAL_EMPTY] = {"no-launch", "no kernel ran"},
};

const char *trial_name(struct arena *arena, const struct trial *trial) {
    const char *name = NULL;
    FOR_EACH_ITEM (define, &trial->defines)
        name = arena_format(arena, "%s%s%s=%s", name ? name : "", name ? " " : "", define->name,
                            define->value);
    return name ? name : "the program";
}

const char *trial_status_name(const struct trial *trial) {
    return statuses[trial->status].name;
}

const char *trial_status_text(struct arena *arena, const struct trial *trial) {
    if (trial->status == TRIAL_FAILED && trial->exit_status != 0)
        return arena_format(arena, "failed with status %d", trial->exit_status);
    return statuses[trial->status].text;
}

json_t *trial_defines(const struct trial *trial) {
    json_t *defines = json_object();
    FOR_EACH_ITEM (define, &trial->defines)
        json_object_set_new(defines, define->name, document_string(define->value));
    return defines;
}

double trial_original_us(const struct trial *trial) {
    double sum = 0;
    FOR_EACH_ITEM (result, &trial->results.launches) sum += result_original_us(result);
    return sum;
}

double trial_best_us(const struct trial *trial) {
    double sum = 0;
    FOR_EACH_ITEM (result, &trial->results.launches) sum += result_best_us(result);
    return sum;
}

bool trial_is_fully_timed(const struct trial *trial) {
    FOR_EACH_ITEM (result, &trial->results.launches)
        if (result->candidates.items[0].state != CANDIDATE_TIMED) return false;
    return trial->results.totals[TOTAL_GRAPH_LAUNCHES] == 0;
}

bool trials_are_blank(const struct trials *trials) {
    const struct trial *first = trials->items;
    return first->defines.count == 0 && first->results.launches.count == 0;
}

static const struct tune_results *results_with_card(const struct trials *trials) {
    FOR_EACH_ITEM (trial, trials)
        if (trial->results.card) return &trial->results;
    return NULL;
}

static const char *driver_text(struct arena *arena, const struct tune_results *results) {
    unsigned version = (unsigned)results->driver_version;
    return arena_format(arena, "%u.%u", version / 1000, version % 1000 / 10);
}

const char *trials_basis(struct arena *arena, const struct trials *trials) {
    const struct tune_results *results = results_with_card(trials);
    if (!trials->measured)
        return arena_format(arena, "estimated for %s, not measured", trials->device->title);
    if (!results) return arena_format(arena, "measured on %s", trials->device->title);
    return arena_format(arena, "measured on %s with a CUDA %s driver", results->card,
                        driver_text(arena, results));
}

json_t *trials_document(const struct trials *trials, const char *command) {
    json_t *document = document_create(command, trials->device->name);
    json_object_set_new(document, "measured", json_boolean(trials->measured));
    const struct tune_results *results = results_with_card(trials);
    if (!results) return document;
    struct arena scratch = {0};
    json_object_set_new(document, "card", document_string(results->card));
    json_object_set_new(document, "driver", document_string(driver_text(&scratch, results)));
    arena_release(&scratch);
    return document;
}
