// heddle run: the program on the CPU, and nothing else.
#include "cli/session.h"
#include "report/document.h"

static json_t *describe(const struct session *session) {
    json_t *document = document_create("run", session->invocation->device->name);
    json_t *messages = json_array();
    FOR_EACH_ITEM (diagnostic, &session->diagnostics)
        json_array_append_new(messages, document_diagnostic(diagnostic));
    json_object_set_new(document, "status", json_integer(session_status(session)));
    json_object_set_new(document, "processes", document_count(session->processes));
    json_object_set_new(document, "seconds", document_real((double)session->elapsed_ns / 1e9));
    json_object_set_new(document, "messages", messages);
    return document;
}

static int run(struct invocation *invocation) {
    struct session session = {.invocation = invocation};
    session_run(&session);
    json_t *document = describe(&session);
    int status =
        command_save_json(invocation, document) ? session_status(&session) : STATUS_HEDDLE_FAILED;
    json_decref(document);
    session_release(&session);
    return status;
}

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
    .takes = TAKES_PROGRAM,
    .run = run,
};
