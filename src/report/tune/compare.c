// Works out where the GPU starts to win, and gives the comparison as JSON.
#include "report/tune/compare.h"

#include "report/document.h"

#include <stdlib.h>

// Zero unless the trial has one value, a plain whole number.
static double swept_value(const struct trial *trial) {
    if (trial->defines.count != 1) return 0;
    char *end;
    long long value = strtoll(trial->defines.items[0].value, &end, 0);
    return *end == '\0' && value > 0 ? (double)value : 0;
}

static bool gpu_wins(const struct compare_row *row, bool with_copies) {
    return (with_copies ? row->gpu_us : row->kernel_us) < row->cpu_us;
}

static const struct compare_row *first_lasting_win(const struct comparison *comparison,
                                                   bool with_copies) {
    double largest_loss = -1;
    FOR_EACH_ITEM (row, &comparison->rows)
        if (row->timed && !gpu_wins(row, with_copies) && row->size > largest_loss)
            largest_loss = row->size;
    const struct compare_row *first = NULL;
    FOR_EACH_ITEM (row, &comparison->rows)
        if (row->timed && row->size > largest_loss && (!first || row->size < first->size))
            first = row;
    return first;
}

struct comparison comparison_of(struct arena *arena, const struct trials *trials) {
    struct comparison comparison = {.by_value = true};
    FOR_EACH_ITEM (trial, trials) comparison.by_value &= swept_value(trial) > 0;
    FOR_EACH_ITEM (trial, trials) {
        const double *totals = trial->results.totals;
        struct compare_row row = {
            .trial = trial,
            .timed = trial->status == TRIAL_OK && trial_is_fully_timed(trial),
            .cpu_us = totals[TOTAL_CPU_US],
            .copy_in_us = totals[TOTAL_COPY_IN_US],
            .kernel_us = trial_original_us(trial),
            .copy_out_us = totals[TOTAL_COPY_OUT_US],
            .size = comparison.by_value ? swept_value(trial) : totals[TOTAL_CPU_US],
        };
        row.gpu_us = row.copy_in_us + row.kernel_us + row.copy_out_us;
        LIST_PUSH(arena, &comparison.rows, row);
    }
    comparison.wins_with_copies = first_lasting_win(&comparison, true);
    comparison.wins_without_copies = first_lasting_win(&comparison, false);
    return comparison;
}

static const char *status_of(const struct compare_row *row) {
    return row->trial->status == TRIAL_OK && !row->timed ? "not-timed"
                                                         : trial_status_name(row->trial);
}

const char *compare_row_verdict(struct arena *arena, const struct compare_row *row) {
    if (row->trial->status != TRIAL_OK) return trial_status_text(arena, row->trial);
    if (!row->timed) return "some kernels could not be timed, such as those in a graph";
    bool wins = gpu_wins(row, true);
    double ratio = wins ? row->cpu_us / row->gpu_us : row->gpu_us / row->cpu_us;
    return arena_format(arena, "%s, %.*f×", wins ? "GPU" : "CPU", ratio < 10 ? 1 : 0, ratio);
}

const char *comparison_conclusion(struct arena *arena, const struct comparison *comparison,
                                  bool with_copies) {
    const struct compare_row *first =
        with_copies ? comparison->wins_with_copies : comparison->wins_without_copies;
    const char *terms = with_copies ? "with copies" : "without copies";
    size_t timed = 0, wins = 0;
    FOR_EACH_ITEM (row, &comparison->rows) {
        timed += row->timed;
        wins += row->timed && gpu_wins(row, with_copies);
    }
    if (timed == 0) return NULL;
    if (comparison->rows.items[0].trial->defines.count == 0)
        return arena_format(arena, "%s, the %s wins", terms, first ? "GPU" : "CPU");
    if (!first)
        return arena_format(arena, "%s, the CPU wins at %s size timed", terms,
                            wins ? "the largest" : "every");
    return arena_format(arena, "%s, the GPU wins from %s on%s", terms,
                        trial_name(arena, first->trial),
                        wins == timed ? ", the smallest size timed" : "");
}

static json_t *defines_of(const struct compare_row *row) {
    return row ? trial_defines(row->trial) : json_null();
}

static json_t *time_of(const struct compare_row *row, double time_us) {
    return row->timed ? document_real(time_us) : json_null();
}

json_t *compare_describe(const struct trials *trials) {
    struct arena scratch = {0};
    struct comparison comparison = comparison_of(&scratch, trials);
    json_t *document = trials_document(trials, "compare"), *rows = json_array();
    FOR_EACH_ITEM (row, &comparison.rows)
        json_array_append_new(rows, document_object((struct document_field[]){
                                        {"defines", defines_of(row)},
                                        {"status", document_string(status_of(row))},
                                        {"cpu_us", time_of(row, row->cpu_us)},
                                        {"copy_in_us", time_of(row, row->copy_in_us)},
                                        {"kernel_us", time_of(row, row->kernel_us)},
                                        {"copy_out_us", time_of(row, row->copy_out_us)},
                                        {0},
                                    }));
    json_object_set_new(document, "rows", rows);
    json_object_set_new(document, "gpu_wins_from",
                        json_pack("{s:o, s:o}", "with_copies",
                                  defines_of(comparison.wins_with_copies), "without_copies",
                                  defines_of(comparison.wins_without_copies)));
    arena_release(&scratch);
    return document;
}
