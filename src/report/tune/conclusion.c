// Puts a search's numbers into words, and its candidates on a map.
#include "report/tune/conclusion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A map's side is a length of the block, or this.
enum { BLOCKS_PER_SM = 3, NO_MEASURE };

static uint64_t measure_of(const struct trials *trials, const struct candidate *candidate,
                           unsigned measure) {
    if (measure == NO_MEASURE) return 0;
    if (measure != BLOCKS_PER_SM) return candidate->shape.block[measure];
    double blocks = (double)shape_blocks(&candidate->shape) / trials->device->sm_count;
    // Beyond this, grids differ little but in how many turns are left to a thread.
    const double most = 11;
    return UINT64_C(1) << lround(fmin(fmax(log2(blocks), 0), most));
}

static size_t place_in(const uint64_t *keys, size_t count, uint64_t key) {
    size_t at = 0;
    while (at < count && keys[at] != key) at++;
    return at;
}

static void add_key(uint64_t *keys, size_t *count, uint64_t key) {
    if (*count == MAX_MAP_SIDE || place_in(keys, *count, key) < *count) return;
    size_t at = (*count)++;
    for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
    keys[at] = key;
}

static bool length_varies(const struct candidates *candidates, unsigned axis) {
    FOR_EACH_ITEM (candidate, candidates)
        if (candidate->shape.block[axis] != candidates->items[0].shape.block[axis] &&
            !candidate_is_rewritten(candidate))
            return true;
    return false;
}

static void draw_map(const struct trials *trials, struct conclusion *conclusion) {
    static const char *const titles[] = {"block x", "block y", "block z", "blocks per SM", NULL};
    const struct candidates *candidates = &conclusion->result->candidates;
    unsigned measures[5], count = 0;
    for (unsigned axis = 0; axis < 3; axis++)
        if (length_varies(candidates, axis)) measures[count++] = axis;
    if (axes_stride(conclusion->result->summary.axes)) measures[count++] = BLOCKS_PER_SM;
    if (count == 0) return;
    measures[count] = NO_MEASURE;

    struct shape_map *map = &conclusion->map;
    *map = (struct shape_map){titles[measures[0]], titles[measures[1]], .fastest_us = INFINITY};
    if (!candidate_is_rewritten(conclusion->best))
        add_key(map->columns, &map->column_count,
                measure_of(trials, conclusion->best, measures[0]));
    FOR_EACH_ITEM (candidate, candidates) {
        if (candidate->state != CANDIDATE_TIMED || candidate_is_rewritten(candidate)) continue;
        add_key(map->columns, &map->column_count, measure_of(trials, candidate, measures[0]));
        add_key(map->rows, &map->row_count, measure_of(trials, candidate, measures[1]));
    }
    FOR_EACH_ITEM (candidate, candidates) {
        size_t column =
            place_in(map->columns, map->column_count, measure_of(trials, candidate, measures[0]));
        size_t row =
            place_in(map->rows, map->row_count, measure_of(trials, candidate, measures[1]));
        if (candidate->state != CANDIDATE_TIMED || candidate_is_rewritten(candidate) ||
            column == map->column_count || row == map->row_count)
            continue;
        const struct candidate **cell = &map->cells[row][column];
        if (!*cell || candidate->time_us < (*cell)->time_us) *cell = candidate;
        map->fastest_us = fmin(map->fastest_us, candidate->time_us);
    }
}

static const char *verdict_of(struct arena *arena, const struct conclusion *conclusion) {
    const struct tune_summary *summary = &conclusion->result->summary;
    if (summary->status == TUNE_LEFT_ALONE || summary->status == TUNE_NO_PTX) return "left alone";
    if (conclusion->original->state == CANDIDATE_FAULTED) return "it faults in its own shape";
    if (conclusion->differing > 0)
        return arena_format(arena, "no change is safe: the results differ under %s",
                            units_of(conclusion->differing, "other shape").text);
    const char *kind = "shape";
    FOR_EACH_ITEM (candidate, &conclusion->result->candidates)
        if (candidate_is_rewritten(candidate)) kind = "candidate";
    const char *extent =

        summary->status == TUNE_SEARCHED
            ? arena_format(arena, "%s", units_of(conclusion->timed, kind).text)
            : arena_format(arena, "%zu of %s before %s", conclusion->timed,
                           units_of(summary->planned, kind).text,
                           summary->status == TUNE_OUT_OF_TIME ? "the budget ran out"
                                                               : "the program ended");
    if (!conclusion->improved)
        return arena_format(arena, "no gain beyond the noise, in %s", extent);
    double gain = conclusion->original->time_us / conclusion->best->time_us;
    return arena_format(arena, "%.*f× as fast %swith blocks of %s, the best of %s",
                        gain < 10 ? 2 : 0, gain,
                        candidate_is_rewritten(conclusion->best) ? "rewritten, " : "",
                        units_shape(conclusion->best->shape.block).text, extent);
}

static void explain(struct arena *arena, const struct trials *trials,
                    struct conclusion *conclusion) {
    const struct tune_summary *summary = &conclusion->result->summary;
    const struct shape_reason *reason = &summary->reason;
    bool alone = summary->status == TUNE_LEFT_ALONE || summary->status == TUNE_NO_PTX;
    if (reason->text)
        conclusion->reason = arena_format(
            arena, "%s %s%s", alone ? "it" : "not every shape is open to it: it", reason->text,
            reason->file && *reason->file
                ? arena_format(arena, " (%s:%u)", source_display_path(reason->file), reason->line)
                : "");
    bool tied = summary->planned == 1 && summary->busy[0] > 0 && summary->axes[0] == AXIS_FIXED;
    if (conclusion->offer && summary->axes[0] == AXIS_FIXED) conclusion->reason = NULL;
    if (tied && trials->items[0].defines.count == 0)
        conclusion->help = "if a macro sets its shape, try values with --sweep NAME=8,16,32";
    if (summary->status == TUNE_OUT_OF_TIME) conclusion->help = "--budget SECONDS allows more time";
    if (conclusion->differing > 0)
        conclusion->help = "its threads probably race: `heddle check` shows where";
    if (conclusion->offer && !trials->measured)
        conclusion->check = "on the CPU, the rewritten kernel leaves what the original does";
    if (!trials->measured || conclusion->timed < 2 || conclusion->differing > 0) return;
    conclusion->check = summary->tolerance == 0
                            ? "results match the original's bit for bit"
                            : arena_format(arena,
                                           "float atomics make the original vary; results match to "
                                           "%g of each value, plus 8 times that variation",
                                           summary->tolerance);
}

static void explain_rewrites(struct arena *arena, struct conclusion *conclusion) {
    static const char *const differences[] = {"shape", "integer arguments", "overlap of arrays",
                                              "alignment of arrays"};
    const struct tune_result *result = conclusion->result;
    const struct rewrites *rewrites = &conclusion->best->rewrites;
    if (result->summary.not_rewritten)
        conclusion->rewriting =
            arena_format(arena, "not rewritten: it %s", result->summary.not_rewritten);
    else if (result->candidates.broken)
        conclusion->rewriting = arena_format(
            arena, "some rewrites are ruled out: its launches differ in their %s",
            differences[__builtin_ctz(result->candidates.broken) % COUNT_OF(differences)]);
    FOR_EACH_ITEM (offer, &result->offers)
        if (offer->index == (size_t)(conclusion->best - conclusion->original))
            conclusion->offer = offer;
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++) {
        if (!rewrites_have(rewrites, kind)) continue;
        const char *words = rewrite_words(arena, rewrites, kind, result->summary.axes);
        double gain = conclusion->offer ? conclusion->offer->gains[kind] : 0;
        LIST_PUSH(arena, &conclusion->rewrites,
                  gain > 0 ? arena_format(arena, "%s: %s×", words, units_gain(gain).text) : words);
    }
}

static void choose_shown(struct conclusion *conclusion) {
    const struct shown_candidate all[] = {{"original", conclusion->original},
                                          {"best", conclusion->improved ? conclusion->best : NULL},
                                          {"occupancy", conclusion->fullest}};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].candidate && all[i].candidate->state == CANDIDATE_TIMED)
            conclusion->shown[conclusion->shown_count++] = all[i];
}

struct conclusion conclusion_of(struct arena *arena, const struct trials *trials,
                                const struct tune_result *result) {
    struct conclusion conclusion = {
        .result = result,
        .original = result->candidates.items,
        .best = candidates_best(&result->candidates),
    };
    FOR_EACH_ITEM (candidate, &result->candidates) {
        conclusion.timed += candidate->state == CANDIDATE_TIMED;
        conclusion.differing +=
            candidate != conclusion.original && !candidate_is_rewritten(candidate) &&
            (candidate->state == CANDIDATE_DIFFERS || candidate->state == CANDIDATE_FAULTED);
        if (candidate->fullest && candidate->state == CANDIDATE_TIMED)
            conclusion.fullest = candidate;
    }
    conclusion.improved = conclusion.best != conclusion.original;
    conclusion.verdict = verdict_of(arena, &conclusion);
    choose_shown(&conclusion);
    explain_rewrites(arena, &conclusion);
    explain(arena, trials, &conclusion);
    if (conclusion.timed > 1 && conclusion.differing == 0) draw_map(trials, &conclusion);
    if (!conclusion.improved || candidate_is_rewritten(conclusion.best)) return conclusion;
    struct source_file file = {0};
    if (result->place.file) source_read(arena, result->place.file, &file);
    conclusion.edit = launch_edit_of(arena, &file, result->place.line, &conclusion.original->shape,
                                     &conclusion.best->shape, !axes_stride(result->summary.axes));
    const struct tune_summary *summary = &result->summary;
    conclusion.edit.any_size |=
        summary->axes[0] == AXIS_STRIDED && summary->busy[1] == 1 && summary->busy[2] == 1;
    return conclusion;
}

const char *conclusion_time(struct arena *arena, const struct candidate *candidate) {
    struct quantity time = units_microseconds(candidate->time_us);
    if (candidate->runs < 2) return arena_format(arena, "%s", time.text);
    return arena_format(arena, "%s ± %.1f%%", time.text,
                        50 * candidate->spread_us / candidate->time_us);
}

const char *conclusion_bandwidth(struct arena *arena, const struct trial *trial,
                                 const struct conclusion *conclusion,
                                 const struct candidate *candidate) {
    double rate = conclusion->result->summary.bytes / candidate->time_us;
    if (!(rate > 0) || !isfinite(rate)) return NULL;
    const char *text = rate >= 1e6 ? arena_format(arena, "%.2f TB/s", rate / 1e6)
                                   : arena_format(arena, "%.3g GB/s", rate / 1e3);
    if (trial->results.copy_rate == 0) return text;
    return arena_format(arena, "%s, %.0f%% of a copy", text, 100 * rate / trial->results.copy_rate);
}

const struct trial *trials_fastest(const struct trials *trials) {
    const struct trial *fastest = NULL;
    if (trials->count == 1) return trials->items;
    FOR_EACH_ITEM (trial, trials)
        if (trial->status == TRIAL_OK && trial_best_us(trial) > 0 &&
            (!fastest || trial_best_us(trial) < trial_best_us(fastest)))
            fastest = trial;
    return fastest;
}

const char *trial_saving(struct arena *arena, const struct trial *trial) {
    double before = trial_original_us(trial), after = trial_best_us(trial);
    const char *kernels = trial_is_fully_timed(trial) ? "kernels" : "the kernels that were timed";
    bool has_offers = false;
    FOR_EACH_ITEM (result, &trial->results.launches) has_offers |= result->offers.count > 0;
    if (before == 0) return "no launch could be timed";
    if (after == before)
        return arena_format(arena, "%s take %s in all, and no faster shape was found", kernels,
                            units_microseconds(before).text);
    return arena_format(arena, "%s take %s in all; the best %s save %s (%.0f%%), leaving %s",
                        kernels, units_microseconds(before).text,
                        has_offers ? "candidates" : "shapes",
                        units_microseconds(before - after).text, 100 * (before - after) / before,
                        units_microseconds(after).text);
}

// All of a trial's launches in their best shapes, as if they were one.
static struct candidate summed(const struct trial *trial) {
    struct candidate sum = {.time_us = trial_best_us(trial), .runs = UINT32_MAX};
    FOR_EACH_ITEM (result, &trial->results.launches) {
        const struct candidate *best = candidates_best(&result->candidates);
        sum.spread_us += best->spread_us * (double)result->count;
        sum.runs = (uint32_t)min_u64(sum.runs, best->runs);
    }
    return sum;
}

const char *trial_standing(struct arena *arena, const struct trials *trials,
                           const struct trial *trial) {
    const struct trial *fastest = trials_fastest(trials);
    if (!fastest || trial_best_us(trial) == 0) return "not timed";
    if (trial == fastest) return "fastest";
    struct candidate own = summed(trial), lead = summed(fastest);
    if (!candidate_is_faster(&lead, &own)) return "as fast, within the noise";
    return arena_format(arena, "%.2f× as long", own.time_us / lead.time_us);
}
