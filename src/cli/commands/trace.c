// heddle trace: which thread made a value, and what one thread did.
#include "report/trace/trace.h"
#include "cli/command.h"
#include "cli/process/session.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct trace_options {
    const char *element, *block_index, *thread_index;
};

static bool ask_element(const char *element, struct arena *arena, struct text *fields,
                        struct error *error) {
    const char *bracket = strchr(element, '[');
    char *end = NULL;
    uint64_t index =
        bracket && isdigit((unsigned char)bracket[1]) ? strtoull(bracket + 1, &end, 10) : 0;
    if (!end || bracket == element || strcmp(end, "]") != 0) {
        error_set(error, "--element is '%s', and not a name with one index", element);
        return error_help(error, "write --element 'C[130]', or '3[130]' for the third parameter");
    }
    record_add(fields, "array", arena_string(arena, element, (size_t)(bracket - element)));
    record_add_number(fields, "element", index);
    return true;
}

static bool ask_index(const char *option, const char *key, const char *text, struct text *fields,
                      struct error *error) {
    uint32_t index[3] = {0};
    const char *at = text ? text : "0";
    for (unsigned axis = 0; axis < 3 && isdigit((unsigned char)*at); axis++) {
        char *end;
        index[axis] = (uint32_t)min_u64(strtoull(at, &end, 10), UINT32_MAX);
        if (!*end) {
            record_add_shape(fields, key, index);
            return true;
        }
        at = *end == ',' ? end + 1 : "";
    }
    error_set(error, "%s is '%s', and not an index", option, text);
    return error_help(error, "write X, X,Y or X,Y,Z");
}

static bool ask(struct invocation *invocation, struct text *fields, struct error *error) {
    const struct trace_options *options = invocation->own;
    bool follows_thread = options->block_index || options->thread_index;
    if (!options->element && !follows_thread) {
        error_set(error, "there is nothing to trace");
        return error_help(error, "give --element 'C[130]', or --block-index and --thread-index");
    }
    record_add_number(fields, "follows_writer", invocation->options.html && !follows_thread);
    if (options->element && !ask_element(options->element, &invocation->arena, fields, error))
        return false;
    return !follows_thread ||
           (ask_index("--block-index", "block_index", options->block_index, fields, error) &&
            ask_index("--thread-index", "thread_index", options->thread_index, fields, error));
}

static void receive(struct session *session, const struct record *record) {
    trace_report_add(session->context, record);
}

// A question that no launch could answer must not look like the answer "nothing".
static bool is_answered(const struct trace_report *report, struct error *error) {
    if (!report->launch_count) {
        error_set(error, "no launch was traced");
        return error_help(
            error, "check that the program launches a kernel, and see --kernel and --launch-skip");
    }
    if (report->element && !report->has_array) {
        struct text names = {0};
        const char *name;
        json_t *size;
        json_object_foreach(report->array_names, name, size)
            text_format(&names, "%s%s", names.length ? ", " : "", name);
        error_set(error, "no launch is given the array of %s", report->element);
        error_help(error, "the arrays are: %s; a parameter's number, from 1, serves as its name",
                   text_string(&names));
        text_release(&names);
        return false;
    }
    if (!report->follows_thread || json_array_size(report->threads)) return true;
    error_set(error, "no launch has that block and thread");
    return error_help(error, "indices count from 0, as blockIdx and threadIdx do");
}

static int run(struct invocation *invocation) {
    const struct trace_options *options = invocation->own;
    struct trace_report report = {.subject = command_subject(invocation),
                                  .element = options->element,
                                  .follows_thread = options->block_index || options->thread_index};
    struct session session = {.invocation = invocation, .receive = receive, .context = &report};
    struct error error = {0};
    if (!ask(invocation, &session.settings_fields, &error))
        return command_refused(invocation, &error);
    trace_report_begin(&report);
    if (session_run(&session) && !session.failed && !is_answered(&report, &error))
        session_fail(&session, &error);
    json_t *document = trace_report_document(&report, invocation->device->name);
    trace_report_print(&report, &invocation->log);
    int status =
        command_save_json(invocation, document) ? session_status(&session) : STATUS_HEDDLE_FAILED;
    if (invocation->options.html &&
        !trace_report_save_page(&report, invocation->options.html, &error))
        status = command_failed(invocation, &error);
    json_decref(document);
    trace_report_release(&report);
    session_release(&session);
    return status;
}

static const struct command_option own_options[] = {
    {"--element", "NAME[INDEX]", "which threads wrote this element, and from what", OPTION_TEXT,
     offsetof(struct trace_options, element), 0, 0},
    {"--block-index", "X[,Y[,Z]]", "list the steps of a thread in this block", OPTION_TEXT,
     offsetof(struct trace_options, block_index), 0, 0},
    {"--thread-index", "X[,Y[,Z]]", "... of the thread with this threadIdx", OPTION_TEXT,
     offsetof(struct trace_options, thread_index), 0, 0},
    {0},
};

const struct command trace_command = {
    .name = "trace",
    .operands = "TARGET [-- ARGS]",
    .summary = "show which thread made a value, and from what",
    .description = "Runs a CUDA program on the CPU, and names the threads that write one element,\n"
                   "their line, and the elements that the value was computed from. Or it lists\n"
                   "one thread's steps, with their values.\n"
                   "\n"
                   "  heddle trace matmul.cu --element 'C[130]' --html trace.html\n"
                   "  heddle trace matmul.cu --block-index 1,0 --thread-index 2,3\n",
    .takes = TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML,
    .options = own_options,
    .own_size = sizeof(struct trace_options),
    .run = run,
};
