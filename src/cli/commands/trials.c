// Runs the trials of `tune` and `compare`, and gathers what each found.
#include "cli/commands/trials.h"

#include "cli/build/directives.h"
#include "cli/process/session.h"
#include "device/driver.h"
#include "report/document.h"
#include "support/demangle.h"
#include "support/units.h"

#include <string.h>
#include <unistd.h>

enum { MAX_TRIALS = 1000 };

// Makes each trial so far into one for each of the sweep's values.
static int add_sweep(struct trial_runner *runner, const char *sweep) {
    struct invocation *invocation = runner->invocation;
    struct arena *arena = &invocation->arena;
    size_t length = macro_name_length(sweep);
    if (length == 0 || sweep[length] != '=' || strpbrk(sweep, "\r\n"))
        return command_misused(invocation, "--sweep takes NAME=V1,V2,..., not '%s'", sweep);
    const char *name = arena_string(arena, sweep, length);
    if (invocation->options.sources.count == 0)
        return command_misused(invocation,
                               "--sweep rebuilds the program, so name its source files");
    if (!build_mentions(invocation, name))
        return command_misused(invocation, "--sweep %s changes nothing: no source uses that name",
                               name);
    struct trials before = runner->trials;
    FOR_EACH_ITEM (define, &before.items[0].defines)
        if (strcmp(define->name, name) == 0)
            return command_misused(invocation, "--sweep names %s twice", name);
    runner->trials.items = NULL;
    runner->trials.count = runner->trials.capacity = 0;
    FOR_EACH_ITEM (old, &before)
        for (const char *value = sweep + strlen(name); *value; value += length) {
            length = strcspn(++value, ",");
            if (length == 0)
                return command_misused(invocation, "--sweep %s has an empty value", name);
            if (runner->trials.count == MAX_TRIALS)
                return command_misused(invocation, "the sweeps make over %d builds", MAX_TRIALS);
            struct trial trial = {0};
            FOR_EACH_ITEM (define, &old->defines) LIST_PUSH(arena, &trial.defines, *define);
            LIST_PUSH(arena, &trial.defines,
                      (struct define){name, arena_string(arena, value, length)});
            LIST_PUSH(arena, &runner->trials, trial);
        }
    return 0;
}

static bool find_gpu_libraries(struct trial_runner *runner, struct error *error) {
    struct arena *arena = &runner->invocation->arena;
    runner->injection = command_private_file(arena, "libheddle-gpu.so");
    if (access(runner->injection, R_OK) != 0) {
        error_set(error, "this Heddle was built without CUPTI's headers, and cannot time a GPU");
        return error_help(error, "build it with a toolkit that has CUPTI, or use --estimate");
    }
    runner->cupti = toolkit_find_cupti(arena);
    if (runner->cupti) return true;
    error_set(error, "timing a GPU needs the CUDA toolkit's libcupti, which was not found");
    return error_help(error,
                      "run `heddle doctor --install`, set HEDDLE_CUPTI to the library's path, "
                      "or use --estimate");
}

static int choose_device(struct trial_runner *runner, const struct trial_options *options) {
    struct invocation *invocation = runner->invocation;
    struct heddle_device *present = ARENA_NEW(&invocation->arena, struct heddle_device, 1);
    struct error error;
    bool found = driver_devices(present, 1) > 0;
    const struct heddle_device *named = invocation->options.device ? invocation->device : NULL;
    bool suits = found && (!named || strcmp(named->name, present->name) == 0 ||
                           (named->model && heddle_device_architecture(named) ==
                                                heddle_device_architecture(present)));
    if (suits) invocation->device = present;
    runner->trials.device = invocation->device;
    runner->trials.measured = suits && !options->estimate;
    if (runner->trials.measured)
        return find_gpu_libraries(runner, &error) ? 0 : command_failed(invocation, &error);
    if (found)
        error_set(&error, "the GPU here is %s", present->title);
    else
        error_set(&error, "no NVIDIA driver or GPU was found");
    if (options->measure) {
        error_help(&error, "leave out --measure for estimates from the cost model");
        return command_failed(invocation, &error);
    }
    if (!options->estimate)
        terminal_note(&invocation->log, "%s, so times for %s will be estimates", error.message,
                      invocation->device->title);
    return 0;
}

int trials_begin(struct trial_runner *runner, struct invocation *invocation) {
    const struct trial_options *options = invocation->own;
    *runner = (struct trial_runner){.invocation = invocation};
    runner->trials.subject = command_subject(invocation);
    LIST_PUSH(&invocation->arena, &runner->trials, (struct trial){0});
    if (options->estimate && options->measure)
        return command_misused(invocation, "--estimate and --measure exclude each other");
    FOR_EACH_ITEM (sweep, &options->sweeps) {
        int status = add_sweep(runner, *sweep);
        if (status) return status;
    }
    return choose_device(runner, options);
}

static void receive(struct session *session, const struct record *record) {
    struct trial *trial = session->context;
    struct terminal *log = &session->invocation->log;
    const struct tune_result *result = results_receive(&trial->results, record);
    if (!result || !result->summary.kernel || !log->interactive) return;
    if (result->summary.status != TUNE_UNFINISHED) {
        terminal_clear_status(log);
        return;
    }
    size_t tried = 0;
    FOR_EACH_ITEM (candidate, &result->candidates) tried += candidate->state != CANDIDATE_UNTRIED;
    struct arena scratch = {0};
    if (tried > 0)
        terminal_status(log, "heddle: %.24s: %zu of %s, the best so far %s",
                        demangle_kernel(&scratch, result->summary.kernel), tried,
                        units_of(result->summary.planned, "shape").text,
                        units_shape(candidates_best(&result->candidates)->shape.block).text);
    arena_release(&scratch);
}

// Says the launches in the user's terms, while the session's symbols last.
static void name_launches(struct session *session, struct tune_results *results) {
    FOR_EACH_ITEM (result, &results->launches) {
        const char *kernel = result->summary.kernel;
        result->summary.kernel = demangle_kernel(&results->arena, kernel ? kernel : "");
        if (!result->place.frames || !symbols_locate(session->symbols, &result->place)) continue;
        result->place.file =
            arena_string(&results->arena, result->place.file, strlen(result->place.file));
    }
    results_sort(results);
}

static enum trial_status status_of(const struct session *session,
                                   const struct tune_results *results) {
    if (!session->started) return TRIAL_NOT_BUILT;
    if (session->stopped) return TRIAL_INTERRUPTED;
    if (results->totals[TOTAL_REFUSED_LAUNCHES] > 0) return TRIAL_REFUSED;
    if (session_status(session) != 0 || results->totals[TOTAL_FAULTED_LAUNCHES] > 0)
        return TRIAL_FAILED;
    return results->launches.count > 0 ? TRIAL_OK : TRIAL_EMPTY;
}

void trials_run(struct trial_runner *runner, struct trial *trial, enum tune_task task) {
    struct invocation *invocation = runner->invocation;
    const struct trial_options *options = invocation->own;
    struct session session = {
        .invocation = invocation,
        .build.machine_code = runner->trials.measured,
        .on_gpu = runner->trials.measured && task != TASK_TIME_CPU,
        .output =
            task == TASK_TIME_CPU ? "/dev/null" : runner->output, // the other run has shown it
        .receive = receive,
        .context = trial,
    };
    FOR_EACH_ITEM (define, &trial->defines)
        words_add(&session.arena, &session.build.defines,
                  arena_format(&session.arena, "%s=%s", define->name, define->value));
    record_add_number(&session.settings_fields, "task", task);
    record_add_real(&session.settings_fields, "budget",
                    options->budget / (double)runner->trials.count);
    record_add_number(&session.settings_fields, "rewrites",
                      options->rewrite && task == TASK_SEARCH);
    record_add_number(&session.settings_fields, "digests", runner->output != NULL);
    record_add(&session.settings_fields, "cupti", runner->cupti);
    if (session.on_gpu)
        words_add(&session.arena, &session.environment,
                  arena_format(&session.arena, "CUDA_INJECTION64_PATH=%s", runner->injection));
    if (trial->defines.count > 0 && !session.output)
        terminal_note(&invocation->log, "%s (%zu of %zu)", trial_name(&session.arena, trial),
                      (size_t)(trial - runner->trials.items) + 1, runner->trials.count);

    session_run(&session);
    if (task != TASK_TIME_CPU) name_launches(&session, &trial->results);
    trial->status = status_of(&session, &trial->results);
    trial->exit_status = session_status(&session);
    runner->stopped |= session.stopped;
    runner->failed |= session.failed;
    session_release(&session);
}

static bool has_ptx(const struct trial *trial) {
    FOR_EACH_ITEM (result, &trial->results.launches)
        if (result->summary.status != TUNE_NO_PTX) return true;
    return false;
}

static int nothing_to_do(struct trial_runner *runner) {
    const struct trial *first = runner->trials.items;
    struct error error;
    if (first->results.launches.count > 0) {
        error_set(&error,
                  "the program holds no PTX, so no other shape can be proved to mean the same");
        error_help(&error, "build it with -arch=sm_%u, which keeps the PTX beside the machine code",
                   heddle_device_architecture(runner->trials.device));
    } else {
        error_set(&error, "there is nothing to %s: no kernel ran",
                  runner->invocation->command->name);
        if (runner->invocation->options.kernels.count || runner->invocation->options.launch_skip)
            error_help(&error, "--kernel and --launch-skip may have left them all out");
    }
    return command_failed(runner->invocation, &error);
}

// Some of a sweep's values are expected to fail, and the report shows which.
static int exit_status(struct trial_runner *runner) {
    bool any_ptx = false, any_ok = false;
    int last = 0;
    FOR_EACH_ITEM (trial, &runner->trials) {
        any_ptx |= has_ptx(trial);
        any_ok |= trial->status == TRIAL_OK;
        if (trial->exit_status) last = trial->exit_status;
    }
    if (runner->failed) return STATUS_HEDDLE_FAILED;
    if (runner->stopped) return last;
    if (!any_ptx) return nothing_to_do(runner);
    return any_ok ? 0 : last;
}

int trials_end(struct trial_runner *runner, json_t *(*describe)(const struct trials *trials),
               bool (*save_page)(const struct trials *trials, const char *path,
                                 struct error *error)) {
    struct invocation *invocation = runner->invocation;
    struct error error;
    int status = exit_status(runner);
    json_t *document = describe(&runner->trials);
    if (!command_save_json(invocation, document)) status = STATUS_HEDDLE_FAILED;
    json_decref(document);
    if (invocation->options.html && !save_page(&runner->trials, invocation->options.html, &error))
        status = command_failed(invocation, &error);
    FOR_EACH_ITEM (trial, &runner->trials) arena_release(&trial->results.arena);
    return status;
}
