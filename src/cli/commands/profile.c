// heddle profile: how well each launch would use a GPU.
#include "profile/profile.h"
#include "cli/process/session.h"
#include "report/document.h"
#include "report/profile/baseline.h"
#include "report/profile/report.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>

struct profile_options {
    struct words fail_under;
    uint64_t sample;
    const char *baseline, *tolerance;
};

// What the launches are held to.
struct standards {
    double thresholds[METRIC_COUNT];
    json_t *baseline; // or null
    double tolerance; // percent
};

// Reads "80", "80%" or "0.8".
static bool parse_level(const char *text, double *level) {
    char *end;
    if (!*text || !strchr("0123456789.", *text)) return false;
    *level = strtod(text, &end);
    if (end == text) return false;
    if (*end == '%' || *level > 1) *level /= 100;
    return !end[*end == '%'] && *level <= 1;
}

static bool parse_threshold(const char *text, double thresholds[METRIC_COUNT]) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        size_t length = strlen(metric_name(metric));
        if (strncmp(text, metric_name(metric), length) == 0 && text[length] == '=')
            return parse_level(text + length + 1, &thresholds[metric]);
    }
    return false;
}

// Returns the first one that is wrong, or null.
static const char *parse_thresholds(struct arena *arena, const struct words *words,
                                    double thresholds[METRIC_COUNT]) {
    FOR_EACH_ITEM (word, words) {
        char *rest = arena_format(arena, "%s", *word);
        for (const char *item; (item = strsep(&rest, ","));)
            if (!parse_threshold(item, thresholds)) return item;
    }
    return NULL;
}

static bool meets_thresholds(const struct profile_report *report,
                             const double thresholds[METRIC_COUNT], struct terminal *log) {
    bool met = true;
    FOR_EACH_ITEM (launch, &report->launches) {
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (launch->metrics[metric] >= thresholds[metric] - 1e-12) continue;
            struct error error;
            met = error_set(&error, "%s%s has %s of %.4g%%, under the %.4g%% of --fail-under",
                            launch->name, launch->shape, metric_name(metric),
                            100 * launch->metrics[metric], 100 * thresholds[metric]);
            terminal_error(log, &error);
        }
    }
    return met;
}

static void receive(struct session *session, const struct record *record) {
    program_profile_add(session->context, record);
}

static void fail_for_lack_of_launches(struct session *session,
                                      const struct program_profile *program) {
    struct error error;
    if (program->passed_over) {
        error_set(&error, "nothing to profile: none of the program's %s was selected",
                  units_of(program->passed_over, "launch").text);
        error_help(&error, "check --kernel, --launch-skip and --launch-count");
    } else {
        error_set(&error, "nothing to profile: the program ran no kernel");
    }
    session_fail(session, &error);
}

static bool save_reports(struct invocation *invocation, struct profile_report *report,
                         json_t *document) {
    bool saved = !invocation->options.json || command_save_json(invocation, document);
    if (!invocation->options.html) return saved;
    struct page page;
    struct error error;
    profile_report_page(report, &page);
    if (page_save(&page, invocation->options.html, &error)) return saved;
    terminal_error(&invocation->log, &error);
    return false;
}

static int conclude(struct session *session, const struct program_profile *program,
                    const struct standards *standards) {
    struct invocation *invocation = session->invocation;
    struct profile_report report = {.device = invocation->device,
                                    .program = program,
                                    .subject = path_name(command_subject(invocation)),
                                    .processes = session->processes};
    profile_report_review(&report);
    profile_report_print(&report, &invocation->log);
    if (session->started && !session->failed && !session->stopped && !program->profiled)
        fail_for_lack_of_launches(session, program);
    bool met = meets_thresholds(&report, standards->thresholds, &invocation->log);
    json_t *document = invocation->options.json || standards->baseline
                           ? profile_report_document(&report)
                           : json_object();
    if (standards->baseline && program->profiled)
        met &=
            baseline_compare(standards->baseline, document, standards->tolerance, &invocation->log);
    int status = met || session->failed ? session_status(session) : STATUS_FOUND_ERRORS;
    json_object_set_new(document, "status", json_integer(status));
    bool saved = save_reports(invocation, &report, document);
    json_decref(document);
    if (session->started)
        terminal_print(&invocation->log, "heddle: profiled %s%s in %s\n",
                       program->passed_over ? arena_format(&report.arena, "%s of ",
                                                           units_count(program->profiled).text)
                                            : "",
                       units_of(program->profiled + program->passed_over, "launch").text,
                       units_of(session->processes, "process").text);
    arena_release(&report.arena);
    return saved ? status : STATUS_HEDDLE_FAILED;
}

static int profile(struct invocation *invocation) {
    const struct profile_options *own = invocation->own;
    struct standards standards = {.tolerance = 5};

    const char *wrong =
        parse_thresholds(&invocation->arena, &own->fail_under, standards.thresholds);
    if (wrong)
        return command_misused(invocation,
                               "--fail-under takes coalescing, occupancy, banks or lanes and a "
                               "percentage, such as coalescing=80, not '%s'",
                               wrong);

    char *end = NULL;
    if (own->tolerance) standards.tolerance = strtod(own->tolerance, &end);
    if (end && (end == own->tolerance || end[*end == '%'] || !(standards.tolerance >= 0)))
        return command_misused(invocation, "--tolerance takes a percentage, such as 5, not '%s'",
                               own->tolerance);
    if (own->tolerance && !own->baseline)
        return command_misused(invocation, "--tolerance needs --baseline");
    struct error error;
    if (own->baseline && !(standards.baseline = baseline_read(own->baseline, &error))) {
        terminal_error(&invocation->log, &error);
        return STATUS_USAGE;
    }

    struct program_profile program = {0};
    struct session session = {.invocation = invocation,
                              .build = {.machine_code = true},
                              .receive = receive,
                              .context = &program};
    record_add_number(&session.settings_fields, PROFILE_SAMPLE_FIELD, own->sample);
    session_run(&session);
    int status = conclude(&session, &program, &standards);
    json_decref(standards.baseline);
    session_release(&session);
    arena_release(&program.arena);
    return status;
}

static const struct command_option profile_options[] = {
    {"--fail-under", "NAME=PERCENT",
     "exit 1 if a launch's coalescing, occupancy, banks or lanes is lower; may be repeated",
     OPTION_LIST, offsetof(struct profile_options, fail_under), 0, 0},
    {"--baseline", "FILE", "exit 1 if a kernel's counters are worse than in this earlier --json",
     OPTION_TEXT, offsetof(struct profile_options, baseline), 0, 0},
    {"--tolerance", "PERCENT", "by how much they may grow; default 5", OPTION_TEXT,
     offsetof(struct profile_options, tolerance), 0, 0},
    {"--sample", "BLOCKS", "count at most this many blocks of each launch, and scale up",
     OPTION_NUMBER, offsetof(struct profile_options, sample), 1, 0},
    {0},
};

const struct command profile_command = {
    .name = "profile",
    .operands = "TARGET [-- ARGS]",
    .summary = "report how well each launch would use a GPU",
    .description =
        "Runs a CUDA program on the CPU and counts, for each launch and source line, what\n"
        "a GPU would do: memory sectors, bank conflicts, divergence, atomics and\n"
        "barriers. Adds occupancy, waves and the roofline, and says what to change.\n"
        "\n"
        "  heddle profile transpose.cu --html transpose.html\n"
        "  heddle profile --device rtx4090 --sample 1000 ./a.out\n"
        "  heddle profile --fail-under coalescing=80,occupancy=50 ctest\n",
    .takes = TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML,
    .options = profile_options,
    .own_size = sizeof(struct profile_options),
    .run = profile,
};
