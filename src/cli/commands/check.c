// heddle check: runs the program under the checker, and reports what all its processes found.
#include "check/findings/kinds.h"
#include "cli/commands/ctest.h"
#include "cli/process/session.h"
#include "report/check/report.h"

#include <string.h>

struct check_options {
    const char *sarif, *suppressions, *coverage, *errors;
    uint64_t error_status;
    bool require_launch;
};

static void receive(struct session *session, const struct record *record) {
    struct check_report *report = session->context;
    const char *fate = record_is(record, "launch") ? record_get(record, "fate") : NULL;
    if (record_is(record, "coverage")) lcov_add(&report->lines, record);
    report->launches += fate != NULL;
    report->skipped_launches += fate && strcmp(fate, "skipped") == 0;
}

static bool diagnose(struct session *session, const struct diagnostic *diagnostic,
                     const struct record *record) {
    if (!diagnostic->kind || diagnostic->severity == SEVERITY_NOTE) return false;
    check_report_add(session->context, diagnostic, record);
    return true;
}

// A run in which nothing was checked must not pass for a clean one.
static void mind_launches(struct session *session, const struct check_report *report) {
    const struct check_options *options = session->invocation->own;
    if (session->failed || report->launches > report->skipped_launches) return;
    struct error error;
    if (report->launches) {
        error_set(&error, "no launch was checked: the selection matches none");
        error_help(&error, "see --kernel, --launch-skip and --launch-count");
    } else {
        error_set(&error, "no kernel was launched, so none was checked");
        error_help(&error, "%s",
                   session->processes ? "check that the program gets as far as its launches"
                                      : "no process called the CUDA runtime: check the command");
    }
    if (options->require_launch)
        session_fail(session, &error);
    else
        terminal_diagnostic(&session->invocation->log,
                            &(struct diagnostic){.severity = SEVERITY_WARNING,
                                                 .message = error.message,
                                                 .help = error.help});
}

static int status_of(const struct session *session, const struct check_report *report) {
    const struct check_options *options = session->invocation->own;
    bool objects = report->errors && options->error_status && !session->failed;
    return objects ? (int)options->error_status : session_status(session);
}

// Tries each file even if another fails.
static bool save(struct invocation *invocation, struct check_report *report) {
    const struct check_options *options = invocation->own;
    json_t *document = check_report_document(report), *sarif = check_report_sarif(report);
    bool saved = command_save_json(invocation, document);
    struct error error = {0};
    if (options->sarif && !document_save(sarif, options->sarif, &error))
        saved = !command_failed(invocation, &error);
    if (options->coverage && !lcov_save(&report->lines, options->coverage, &error))
        saved = !command_failed(invocation, &error);
    if (invocation->options.html &&
        !check_report_save_page(report, invocation->options.html, &error))
        saved = !command_failed(invocation, &error);
    json_decref(document);
    json_decref(sarif);
    return saved;
}

static int check(struct invocation *invocation, struct check_report *report) {
    struct session session = {.invocation = invocation,
                              .receive = receive,
                              .diagnose = diagnose,
                              .context = report,
                              .hooks_libc = true};
    const struct check_options *options = invocation->own;
    record_add_number(&session.settings_fields, "coverage", options->coverage != NULL);
    bool started = session_run(&session);
    if (started) mind_launches(&session, report);
    report->processes = session.processes;
    report->incomplete = session.failed || session.stopped;
    if (!invocation->options.sources.count)
        ctest_name_tests(&invocation->options.arguments, report);
    check_report_finish(report);
    report->status = status_of(&session, report);
    if (started) check_report_print(report, &invocation->log);
    int status = save(invocation, report) ? report->status : STATUS_HEDDLE_FAILED;
    session_release(&session);
    return status;
}

static bool read_kinds(const char *list, uint32_t *kinds, struct error *error) {
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        int kind = 0;
        while (kind < FINDING_KIND_COUNT && (strncmp(finding_kinds[kind].name, list, length) != 0 ||
                                             finding_kinds[kind].name[length]))
            kind++;
        if (kind == FINDING_KIND_COUNT) {
            error_set(error, "--errors names '%.*s', which is no kind of finding", (int)length,
                      list);
            return error_help(error, "kinds are as reports show them, such as nan-origin or leak");
        }
        *kinds |= 1U << kind;
    }
    return true;
}

static int run(struct invocation *invocation) {
    const struct check_options *options = invocation->own;
    struct check_report report = {
        .subject = command_subject(invocation),

        .device = invocation->device->name,
        .device_title = invocation->device->title,
        .version = HEDDLE_VERSION,
    };
    struct error error = {0};
    int status = command_check_report_path(invocation, options->sarif);
    if (!status) status = command_check_report_path(invocation, options->coverage);
    if (status) return status;
    if (!read_kinds(options->errors, &report.raised_kinds, &error))
        return command_refused(invocation, &error);
    if (options->suppressions &&
        !suppressions_read(&invocation->arena, options->suppressions, &report.suppressions, &error))
        return command_refused(invocation, &error);
    status = check(invocation, &report);
    arena_release(&report.arena);
    arena_release(&report.lines.arena);
    return status;
}

static const struct command_option own_options[] = {
    {"--sarif", "FILE", "also write the findings as SARIF 2.1.0", OPTION_TEXT,
     offsetof(struct check_options, sarif), 0, 0},
    {"--suppressions", "FILE", "ignore the findings that the file lists, as KIND:PATTERN",
     OPTION_TEXT, offsetof(struct check_options, suppressions), 0, 0},
    {"--coverage", "FILE", "write which lines of kernels ran, as an lcov tracefile", OPTION_TEXT,
     offsetof(struct check_options, coverage), 0, 0},
    {"--errors", "KIND,...", "make warnings of these kinds errors", OPTION_TEXT,
     offsetof(struct check_options, errors), 0, 0},
    {"--error-exitcode", "N", "the exit status after an error (default 1; 0 keeps the program's)",
     OPTION_NUMBER, offsetof(struct check_options, error_status), 0, UINT8_MAX},
    {"--require-launch", NULL, "fail with 125 if no launch is checked", OPTION_FLAG,
     offsetof(struct check_options, require_launch), 0, 0},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = "TARGET [-- ARGS]",
    .summary = "run a CUDA program and report its mistakes",
    .description = "Runs a CUDA program on the CPU and finds, in one run, bad launches and calls,\n"
                   "accesses out of bounds, races in shared and global memory, uses of unwritten\n"
                   "memory, and mismatched barriers and masks. Exits 1 if it finds an error.\n"
                   "Build your own programs with -lineinfo -g to see source lines.\n"
                   "\n"
                   "  heddle check add.cu -D N=2048\n"
                   "  heddle check --kernel 'reduce*' ./a.out input.txt\n"
                   "  heddle check --sarif findings.sarif --require-launch ctest -j2\n",
    .takes = TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML,
    .options = own_options,
    .own_size = sizeof(struct check_options),
    .own_defaults = &(const struct check_options){.error_status = STATUS_FOUND_ERRORS},
    .run = run,
};
