// heddle run: the program on the CPU, and nothing else.
#include "cli/process/session.h"
#include "report/document.h"
#include "report/explanation.h"
#include "report/run_page.h"

struct run_options {
    uint64_t error_status;
    bool explains;
};

static int status_of(const struct session *session) {
    const struct run_options *options = session->invocation->own;
    if (session->failed || !options->error_status) return session_status(session);
    FOR_EACH_ITEM (diagnostic, &session->diagnostics)
        if (diagnostic->severity == SEVERITY_ERROR && !session->stopped)
            return (int)options->error_status;
    return session_status(session);
}

static json_t *describe(const struct session *session) {
    json_t *document = document_create("run", session->invocation->device->name);
    json_t *messages = json_array();
    FOR_EACH_ITEM (diagnostic, &session->diagnostics)
        json_array_append_new(messages, document_diagnostic(diagnostic));
    json_object_set_new(document, "status", json_integer(status_of(session)));
    json_object_set_new(document, "processes", document_count(session->processes));
    json_object_set_new(document, "seconds", document_real((double)session->elapsed_ns / 1e9));
    json_object_set_new(document, "messages", messages);
    return document;
}

static bool save_page(struct invocation *invocation, const struct session *session) {
    struct run_summary summary = {.subject = command_subject(invocation),
                                  .device_title = invocation->device->title,
                                  .status = status_of(session),
                                  .seconds = (double)session->elapsed_ns / 1e9,
                                  .messages = session->diagnostics.items,
                                  .message_count = session->diagnostics.count};
    struct error error;
    if (!invocation->options.html || run_page_save(&summary, invocation->options.html, &error))
        return true;
    command_failed(invocation, &error);
    return false;
}

static void receive(struct session *session, const struct record *record) {
    if (record_is(record, "explanation")) explanation_add(session->context, record);
}

static int run(struct invocation *invocation) {
    const struct run_options *options = invocation->own;
    json_t *kernels = json_object();
    struct session session = {.invocation = invocation, .receive = receive, .context = kernels};
    if (options->explains) record_add_number(&session.settings_fields, "explains", 1);
    session_run(&session);
    json_t *document = describe(&session);
    if (options->explains && session.started) {
        json_t *list = explanation_list(kernels);
        explanation_print(&invocation->log, list);
        json_object_set_new(document, "kernels", list);
    }
    json_decref(kernels);

    bool saved = command_save_json(invocation, document);
    saved &= save_page(invocation, &session);
    int status = saved ? status_of(&session) : STATUS_HEDDLE_FAILED;
    json_decref(document);
    session_release(&session);
    return status;
}

static const struct command_option own_options[] = {
    {"--error-exitcode", "N", "the exit status after an error (default 0: the program's)",
     OPTION_NUMBER, offsetof(struct run_options, error_status), 0, UINT8_MAX},
    {"--explain", NULL, "say how each kernel ran on the CPU, and what slowed it", OPTION_FLAG,
     offsetof(struct run_options, explains), 0, 0},

    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = "TARGET [-- ARGS]",
    .summary = "run a CUDA program on the CPU",
    .description = "Runs a CUDA program on the CPU, unmodified. TARGET is source files (.cu, .c,\n"
                   ".cpp), which Heddle builds, or any command: a program that nvcc built, or one\n"
                   "that starts such programs. Every word after a command is the command's own.\n"
                   "\n"
                   "  heddle run add.cu -D N=2048\n"
                   "  heddle run --device rtx4090 ./a.out input.txt\n"
                   "  heddle run ctest -j2\n",
    .takes = TAKES_PROGRAM | TAKES_HTML,
    .options = own_options,
    .own_size = sizeof(struct run_options),
    .own_defaults = &(const struct run_options){0},
    .run = run,
};
