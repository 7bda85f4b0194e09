#include "cli/patch/patch.h"

#include "cli/build/staging.h"
#include "cli/patch/header.h"
#include "report/document.h"
#include "support/file.h"

#include <regex.h>
#include <string.h>

// One run of the program, with or without the patch.
struct outcome {
    struct trial trial;
    struct source_file output;
};

struct patcher {
    struct trial_runner *runner;
    struct arena *arena;
    const struct trial *trial; // what was found
    const char *folder;        // temporary
    unsigned attempts;
    struct outcome originals[2]; // what differs between them is not held against the patch
    size_t tuned_count;          // of the sites that go through the header
    bool spelled_kernels;        // some rewrite is in the source
    struct words notes;
};

static bool is_at(const struct tune_result *result, const struct location *place) {
    return result->place.file && place->file && result->place.line == place->line &&
           strcmp(result->place.file, place->file) == 0;
}

// A launch's line can have one shape only, whatever it launches.
static size_t count_groups_at(const struct patcher *patcher, const struct location *place) {
    size_t count = 0;
    FOR_EACH_ITEM (result, &patcher->trial->results.launches) count += is_at(result, place);
    return count;
}

static void add_tuned(struct patcher *patcher, struct tuned_sites *sites,
                      const struct launch_site *site, const struct conclusion *conclusion) {
    struct tuned_site *tuned = NULL;
    FOR_EACH_ITEM (known, sites)
        if (known->site.opening == site->opening) tuned = known;
    if (!tuned) {
        LIST_PUSH(patcher->arena, sites, (struct tuned_site){.site = *site});
        tuned = &sites->items[sites->count - 1];
    }
    LIST_PUSH(patcher->arena, &tuned->conclusions,
              arena_copy(patcher->arena, conclusion, 1, sizeof *conclusion));
}

// Returns why it is left out, or null.
static const char *change_launch(struct patcher *patcher, struct draft *draft,
                                 struct tuned_sites *sites, const struct conclusion *conclusion,
                                 bool spells_kernels) {
    struct launch_site site;
    const struct location *place = &conclusion->result->place;
    if (!site_find(draft, place, &site))
        return "its launch is not written as kernel<<<...>>>, alone on its line, in a source under "
               "the current folder";
    bool alone = count_groups_at(patcher, place) == 1;
    if (!candidate_is_rewritten(conclusion->best))
        return alone && edit_shape(draft, &site, conclusion)
                   ? NULL
                   : "its line makes other launches too, which want other shapes";
    if (!conclusion->offer) return "its search did not end";
    if (spells_kernels && alone && !conclusion->result->candidates.broken &&
        edit_kernel(draft, &site, conclusion))
        patcher->spelled_kernels = true;
    else
        add_tuned(patcher, sites, &site, conclusion);
    return NULL;
}

static bool make_draft(struct patcher *patcher, struct draft *draft, bool spells_kernels,
                       struct error *error) {
    const struct trials *trials = &patcher->runner->trials;
    struct tuned_sites sites = {0};
    patcher->notes.count = 0;
    patcher->spelled_kernels = false;
    if (!draft_open(draft, patcher->arena, &patcher->runner->invocation->options,
                    &(struct words){0}, error))
        return false;
    FOR_EACH_ITEM (define, &patcher->trial->defines) {
        if (edit_define(draft, define)) continue;
        error_set(error, "no source under the current folder defines %s, so a patch cannot set it",
                  define->name);
        return error_help(error, "tune again with -D %s=%s in place of --sweep", define->name,
                          define->value);
    }
    FOR_EACH_ITEM (result, &patcher->trial->results.launches) {
        struct conclusion conclusion = conclusion_of(patcher->arena, trials, result);
        const char *reason =
            conclusion.improved ? change_launch(patcher, draft, &sites, &conclusion, spells_kernels)
                                : NULL;
        if (reason)
            words_add(patcher->arena, &patcher->notes,
                      arena_format(patcher->arena, "the patch leaves %s alone: %s",
                                   result->summary.kernel, reason));
    }
    patcher->tuned_count = sites.count;
    return !sites.count ||
           header_add(draft, &sites, heddle_device_architecture(trials->device), error);
}

// Every launch is timed, since the tuned kernels have other names.
static void run(struct patcher *patcher, struct options options, struct outcome *outcome) {
    struct trial_runner runner = *patcher->runner;
    const struct options given = runner.invocation->options;
    options.kernels = (struct words){0};
    options.launch_skip = options.launch_count = 0;
    runner.invocation->options = options;
    runner.output = arena_format(patcher->arena, "%s/output", patcher->folder);
    trials_run(&runner, &outcome->trial, TASK_TIME_GPU);
    runner.invocation->options = given;
    patcher->runner->stopped |= runner.stopped;
    source_read(patcher->arena, runner.output, &outcome->output);
}

// The copies are built as plain nvcc would build them, where -D overrides no #define.
static struct options options_for_copies(const struct patcher *patcher, const struct draft *draft,
                                         const char *folder) {
    struct options options = patcher->runner->invocation->options;
    options.sources = options.includes = options.defines = options.nvcc_flags = (struct words){0};
    for (size_t i = 0; i < draft->sources.named_count; i++)
        words_add(patcher->arena, &options.sources,
                  arena_format(patcher->arena, "%s%s", folder, draft->files.items[i]->path));
    FOR_EACH_ITEM (include, &draft->sources.include_folders) {
        words_add(patcher->arena, &options.includes,
                  arena_format(patcher->arena, "%s%s", folder, *include));
        words_add(patcher->arena, &options.includes, *include);
    }
    FOR_EACH_ITEM (flag, &patcher->runner->invocation->options.nvcc_flags)
        words_add(patcher->arena, &options.nvcc_flags, *flag);
    FOR_EACH_ITEM (define, &draft->sources.defines)
        if (is_plain_word(*define))
            words_add(patcher->arena, &options.nvcc_flags,
                      arena_format(patcher->arena, "-D%s", *define));
        else
            words_add(patcher->arena, &options.defines, *define);
    return options;
}

static const char *line_of(const struct outcome *outcome, size_t index) {
    return index < outcome->output.lines.count ? outcome->output.lines.items[index] : "";
}

static bool same_output(const struct patcher *patcher, const struct outcome *patched,
                        struct error *error) {
    const struct outcome *first = &patcher->originals[0], *second = &patcher->originals[1];
    regex_t timing;
    regcomp(
        &timing,
        "[0-9] *([mnu]|µ|milli|micro|nano)?s(ec[a-z]*)?\\b|/ *s(ec)?\\b|flop|time|speed|elapsed",
        REG_EXTENDED | REG_ICASE | REG_NOSUB);
    bool same = true;
    for (size_t i = 0; same && i < max_u64(first->output.lines.count, patched->output.lines.count);
         i++)
        if (strcmp(line_of(first, i), line_of(patched, i)) != 0 &&
            strcmp(line_of(first, i), line_of(second, i)) == 0 &&
            regexec(&timing, line_of(first, i), 0, NULL, 0) != 0)
            same = error_set(error, "it prints \"%.200s\" where the original prints \"%.200s\"",
                             line_of(patched, i), line_of(first, i));
    regfree(&timing);
    return same;
}

static double digest_of(const struct outcome *outcome) {
    return outcome->trial.results.totals[TOTAL_DIGEST];
}

static bool agrees(const struct patcher *patcher, const struct outcome *patched,
                   struct error *error) {
    const struct outcome *original = patcher->originals;
    const struct trial *trial = &patched->trial;
    if (trial->status != original->trial.status ||
        trial->exit_status != original->trial.exit_status)
        return error_set(error, "its outcome is \"%s\"", trial_status_text(patcher->arena, trial));
    if (digest_of(original) == digest_of(original + 1) && digest_of(original) != digest_of(patched))
        return error_set(error, "it copies other results back from the device");
    if (!same_output(patcher, patched, error)) return false;
    size_t tuned = 0;
    FOR_EACH_ITEM (result, &trial->results.launches)
        tuned += strstr(result->summary.kernel, "heddle_tuned_") != NULL;
    if (tuned < patcher->tuned_count)
        return error_set(error, "its launchers do not choose the tuned kernels");
    return trial_original_us(trial) <= 1.02 * trial_original_us(&original->trial) ||
           error_set(error, "its kernels are slower");
}

// False if the patch cannot be made, or does not hold. `time_us` is zero if there is nothing to
// change.
static bool attempt(struct patcher *patcher, bool spells_kernels, struct text *diff,
                    double *time_us, struct error *error) {
    const char *folder =
        arena_format(patcher->arena, "%s/%u", patcher->folder, ++patcher->attempts);
    struct draft draft;
    *time_us = 0;
    text_release(diff);
    if (!make_draft(patcher, &draft, spells_kernels, error)) return false;
    if (!draft_changes_anything(&draft)) return true;
    for (unsigned i = 0; i < 2 && patcher->originals[i].trial.status == TRIAL_NOT_RUN; i++) {
        patcher->originals[i].trial.defines = patcher->trial->defines;
        run(patcher, patcher->runner->invocation->options, &patcher->originals[i]);
    }
    if (!draft_write(&draft, folder, error) || !draft_diff(&draft, folder, diff, error))
        return false;
    struct outcome patched = {0};
    struct error cause;
    run(patcher, options_for_copies(patcher, &draft, folder), &patched);
    *time_us = trial_original_us(&patched.trial);
    bool holds = agrees(patcher, &patched, &cause);
    arena_release(&patched.trial.results.arena);
    return holds ||
           error_set(error, "no patch was written, because the patched program fails its trial: %s",
                     cause.message);
}

static bool make_diff(struct patcher *patcher, struct text *diff, double *time_us,
                      struct error *error) {
    bool holds = attempt(patcher, true, diff, time_us, error);
    if (!patcher->spelled_kernels) return holds;
    // nvcc may make something else of the changed source than Heddle made of the PTX.
    double promised_us = trial_original_us(&patcher->originals->trial) -
                         trial_original_us(patcher->trial) + trial_best_us(patcher->trial);
    // Half a microsecond is within the noise of any launch, however short.
    return (holds && *time_us <= 1.08 * promised_us + 0.5) ||
           attempt(patcher, false, diff, time_us, error);
}

bool patch_write(struct trial_runner *runner, const char *path) {
    struct invocation *invocation = runner->invocation;
    struct patcher patcher = {
        .runner = runner, .arena = &invocation->arena, .trial = trials_fastest(&runner->trials)};
    struct text diff = {0};
    struct error error;
    double time_us = 0;
    bool done =
        patcher.trial && patcher.trial->status == TRIAL_OK
            ? (patcher.folder = folder_temporary(patcher.arena, &error)) &&
                  make_diff(&patcher, &diff, &time_us, &error) &&
                  document_save_text(&diff, path, &error)
            : error_set(&error, "no patch was written, because the program did not run well");
    FOR_EACH_ITEM (note, &patcher.notes) terminal_note(&invocation->log, "%s", *note);
    double before_us = trial_original_us(&patcher.originals->trial);
    if (!done)
        terminal_error(&invocation->log, &error);
    else if (!diff.length)
        terminal_note(&invocation->log, "there is nothing to change, so %s is empty", path);
    else
        terminal_print(&invocation->log,
                       "patch: the patched program gives the same results, and its kernels take "
                       "%s%s in place of %s\n  to use it: git apply %s\n",
                       runner->trials.measured ? "" : "an estimated ",
                       units_microseconds(time_us).text, units_microseconds(before_us).text, path);
    if (patcher.folder) path_remove(patcher.folder);
    for (unsigned i = 0; i < 2; i++) arena_release(&patcher.originals[i].trial.results.arena);
    text_release(&diff);
    return done;
}
