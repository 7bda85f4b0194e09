#include "cli/process/session.h"

#include "cli/process/environment.h"
#include "cli/process/inbox.h"
#include "cli/process/tree.h"
#include "support/process.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_TIMED_OUT = 124,
    POLL_NS = 100000000,
    ANSWER_NS = 1500000000, // how long a CUDA process has to say where its kernel is
    MAX_PRINTED = 100,
};

struct supervisor {
    struct session *session;
    struct terminal *log;
    struct inbox inbox;
    struct process_tree tree;
    uint64_t kill_at_ns; // zero until the program is being stopped
    unsigned interruptions;
    bool timed_out;
};

void session_keep(struct session *session, const struct diagnostic *diagnostic) {
    LIST_PUSH(&session->arena, &session->diagnostics, *diagnostic);
    if (diagnostic->severity == SEVERITY_FAILURE) session->failed = true;
    if (session->diagnostics.count <= MAX_PRINTED || diagnostic->severity == SEVERITY_FAILURE)
        terminal_diagnostic(&session->invocation->log, diagnostic);
    else if (session->diagnostics.count == MAX_PRINTED + 1)
        terminal_note(&session->invocation->log, "further messages go to --json only");
}

void session_fail(struct session *session, const struct error *error) {
    struct error *copy = arena_copy(&session->arena, error, 1, sizeof *error);
    session_keep(session, &(struct diagnostic){.severity = SEVERITY_FAILURE,
                                               .message = copy->message,
                                               .help = *copy->help ? copy->help : NULL});
}

// A CUDA process that is in a kernel, or about to start one, answers with a diagnostic and ends.
static void ask_for_kernels(void) {
    process_tree_signal_all(CHANNEL_SIGNAL);
}

// The program may have its own use for a signal. Only a second Ctrl-C overrules it, and only to
// stop a kernel.
static void pass_signal(struct supervisor *supervisor, struct received_signal received) {
    pid_t first = supervisor->tree.first;
    bool interrupts = received.number == SIGINT || received.number == SIGTERM;
    if (interrupts) supervisor->session->stopped = true;
    if (interrupts && ++supervisor->interruptions > 1) ask_for_kernels();
    if (received.from_terminal) return;
    if (first && !interrupts)
        kill(first, received.number);
    else
        process_tree_signal_all(received.number);
}

static void time_out(struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    supervisor->timed_out = session->stopped = true;
    supervisor->kill_at_ns = now_ns() + (supervisor->inbox.cuda_processes.count ? ANSWER_NS : 0);
    session_keep(session, &(struct diagnostic){
                              .severity = SEVERITY_ERROR,
                              .kind = "timeout",
                              .message = arena_format(&session->arena,
                                                      "the program is still running after %g s",
                                                      session->invocation->options.timeout)});
}

// A CUDA process that was left in the background still has things to tell.
static bool is_running(struct supervisor *supervisor) {
    if (supervisor->tree.first) return true;
    while (supervisor->inbox.cuda_processes.count &&
           !process_tree_has(
               supervisor->inbox.cuda_processes.items[supervisor->inbox.cuda_processes.count - 1]))
        supervisor->inbox.cuda_processes.count--;
    return supervisor->inbox.cuda_processes.count > 0;
}

static void supervise(struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    uint64_t start = now_ns(), limit = (uint64_t)(session->invocation->options.timeout * 1e9);
    do {
        struct received_signal received = process_tree_wait(&supervisor->tree, POLL_NS);
        session->elapsed_ns = now_ns() - start;
        if (received.number) pass_signal(supervisor, received);
        inbox_drain(&supervisor->inbox);
        if (limit && session->elapsed_ns >= limit && !supervisor->timed_out &&
            is_running(supervisor))
            time_out(supervisor);
        if (supervisor->timed_out && now_ns() >= supervisor->kill_at_ns) break;
        // Again and again, for a CUDA process may be between two launches.
        if (supervisor->timed_out) ask_for_kernels();
    } while (is_running(supervisor));
    if (supervisor->timed_out) process_tree_kill(&supervisor->tree);
    inbox_drain(&supervisor->inbox);
    terminal_clear_status(supervisor->log);
}

// A shell would name the signal, but sees only our status.
static void conclude(const struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    int wait_status = supervisor->tree.wait_status;
    int ending = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    const struct inbox *inbox = &supervisor->inbox;
    if (session->stopped && !inbox->interrupted && inbox->last_kernel.message)
        session_keep(session, &inbox->last_kernel);
    session->program_status = process_exit_status(wait_status);
    if (supervisor->timed_out)
        session->program_status = STATUS_TIMED_OUT;
    else if (ending && ending != SIGPIPE && !session->stopped && !session->failed)
        terminal_note(supervisor->log, "the program ended on signal %d (%s)", ending,
                      strsignal(ending));
}

static const char *find_program(struct arena *arena, const char *name, struct error *error) {
    const char *path = process_find(arena, name);
    if (path) return path;
    const char *nearby = arena_format(arena, "./%s", name);
    bool is_path = strchr(name, '/'), exists = access(name, F_OK) == 0;
    if (!is_path && process_find(arena, nearby)) {
        error_set(error, "there is no program %s on PATH", name);
        error_help(error, "write %s for the one in this folder", nearby);
    } else {
        error_set(error, "cannot run %s: %s", name,
                  exists ? "it is not an executable file" : "there is no such program");
        error_help(error, "name source files (.cu, .c, .cpp), or a program that nvcc built");
    }
    return NULL;
}

static bool start(struct supervisor *supervisor, struct error *error) {
    struct session *session = supervisor->session;
    const struct options *options = &session->invocation->options;
    struct words arguments = {0};
    if (options->sources.count) {
        session->program = build_sources(session->invocation, &session->build, error);
        words_add(&session->arena, &arguments, session->program);
    } else {
        session->program = find_program(&session->arena, options->arguments.items[0], error);
    }
    if (!session->program) return false;
    FOR_EACH_ITEM (argument, &options->arguments) words_add(&session->arena, &arguments, *argument);
    char **environment =
        program_environment(session, supervisor->inbox.channel.address.text, error);
    fflush(NULL);
    return environment && process_tree_start(&supervisor->tree, session->program, arguments.items,
                                             environment, session->output, error);
}

bool session_run(struct session *session) {
    struct supervisor supervisor = {.session = session, .log = &session->invocation->log};
    struct error error;
    session->symbols = symbols_create();
    bool connected = inbox_open(&supervisor.inbox, session, &error);
    session->started = connected && start(&supervisor, &error);
    if (session->started) {
        supervise(&supervisor);
        conclude(&supervisor);
        process_tree_release(&supervisor.tree);
    } else {
        session_fail(session, &error);
    }
    if (connected) inbox_close(&supervisor.inbox);
    return session->started;
}

int session_status(const struct session *session) {
    return session->failed ? STATUS_HEDDLE_FAILED : session->program_status;
}

void session_release(struct session *session) {
    symbols_destroy(session->symbols);
    text_release(&session->settings_fields);
    arena_release(&session->arena);
}
