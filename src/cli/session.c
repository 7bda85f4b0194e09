#include "cli/session.h"

#include "cli/family.h"
#include "cli/guest_environment.h"
#include "cli/program.h"
#include "report/source.h"
#include "support/demangle.h"
#include "support/map.h"
#include "support/process.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_TIMED_OUT = 124,
    POLL_NS = 100000000,
    PROGRESS_DELAY_NS = 500000000,
    ANSWER_NS = 1500000000, // how long a guest has to say where its kernel is
    MAX_PRINTED = 100,
};

struct supervisor {
    struct session *session;
    struct terminal *log;
    struct channel channel;
    struct sink *outer; // that of a heddle which is running this one, with the same command
    struct family family;
    struct map printed; // a diagnostic's identity, to its place in session->diagnostics plus one
    LIST_OF(pid_t) guests;
    uint64_t kill_at_ns; // zero until the program is being stopped
    unsigned interruptions;
    bool timed_out;
};

static void keep(struct session *session, const struct diagnostic *diagnostic) {
    LIST_PUSH(&session->arena, &session->diagnostics, *diagnostic);
    if (diagnostic->severity == SEVERITY_FAILURE) session->failed = true;
    if (session->diagnostics.count <= MAX_PRINTED || diagnostic->severity == SEVERITY_FAILURE)
        terminal_diagnostic(&session->invocation->log, diagnostic);
    else if (session->diagnostics.count == MAX_PRINTED + 1)
        terminal_note(&session->invocation->log, "further messages go to --json only");
}

void session_fail(struct session *session, const struct error *error) {
    struct error *copy = arena_copy(&session->arena, error, 1, sizeof *error);
    keep(session, &(struct diagnostic){.severity = SEVERITY_FAILURE,
                                       .message = copy->message,
                                       .help = *copy->help ? copy->help : NULL});
}

// A launch that is refused in a loop is told once.
static void keep_once(struct supervisor *supervisor, const struct diagnostic *diagnostic) {
    struct session *session = supervisor->session;
    struct text identity = {0};
    record_add(&identity, "message", diagnostic->message);
    record_add(&identity, "file", diagnostic->locations[0].file);
    record_add_number(&identity, "line", diagnostic->locations[0].line);
    void **slot = map_slot(&session->arena, &supervisor->printed, identity.bytes, identity.length);
    text_release(&identity);
    if (*slot) {
        session->diagnostics.items[(uintptr_t)*slot - 1].count += diagnostic->count;
        return;
    }
    keep(session, diagnostic);
    *slot = (void *)(uintptr_t)session->diagnostics.count;
}

static void receive_diagnostic(struct supervisor *supervisor, const struct record *record) {
    struct session *session = supervisor->session;
    struct diagnostic diagnostic;
    diagnostic_read(record, &diagnostic);
    if (diagnostic.kernel) diagnostic.kernel = demangle_kernel(&session->arena, diagnostic.kernel);
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        symbols_locate(session->symbols, &diagnostic.locations[i]);
    bool interrupted = diagnostic.kind && strcmp(diagnostic.kind, "interrupted") == 0;
    bool offered = session->diagnose && !interrupted && diagnostic.severity != SEVERITY_FAILURE;
    if (!offered || !session->diagnose(session, &diagnostic, record))
        keep_once(supervisor, &diagnostic);
    if (interrupted) session->stopped = true;
}

static void show_progress(struct terminal *log, const struct record *record, struct arena *arena) {
    const char *kernel = record_get(record, "kernel");
    uint64_t done = record_number(record, "done"), blocks = record_number(record, "blocks");
    uint64_t elapsed = record_number(record, "elapsed");
    if (!kernel) terminal_clear_status(log);
    if (!kernel || elapsed < PROGRESS_DELAY_NS) return;
    double seconds = (double)elapsed / 1e9;
    bool predictable = done > 0 && done < blocks;
    if (predictable) seconds *= (double)(blocks - done) / (double)done;
    bool in_minutes = seconds >= 120;
    terminal_status(log, "heddle: %.24s: %" PRIu64 " of %" PRIu64 " blocks, %s%.0f %s %s",
                    demangle_kernel(arena, kernel), done, blocks, predictable ? "about " : "",
                    in_minutes ? seconds / 60 : seconds + 0.5, in_minutes ? "min" : "s",
                    predictable ? "left" : "so far");
}

static void pass_outwards(struct sink *outer, const char *line, size_t length) {
    struct text copy = {0};
    text_append(&copy, line, length);
    sink_send(outer, &copy);
}

static bool read_record(struct arena *arena, const char *line, size_t length,
                        struct record *record) {
    if (!record_parse(arena, line, length, record)) return false;
    FOR_EACH_ITEM (field, &record->fields) source_reveal_paths((char *)field->value);
    return true;
}

static void receive_line(void *context, const char *line, size_t length) {
    static const char lasting_type[] = "diagnostic\t";
    struct supervisor *supervisor = context;
    struct session *session = supervisor->session;
    if (supervisor->outer) pass_outwards(supervisor->outer, line, length);
    struct arena scratch = {0};
    bool lasts = length > strlen(lasting_type) && !memcmp(line, lasting_type, strlen(lasting_type));
    struct arena *arena = lasts ? &session->arena : &scratch;
    struct record *record = ARENA_NEW(arena, struct record, 1);
    if (!read_record(arena, line, length, record)) {
        if (!session->failed)
            session_fail(session, &(struct error){"the program damaged Heddle's records", ""});
    } else if (lasts) {
        receive_diagnostic(supervisor, record);
    } else if (record_is(record, "progress")) {
        show_progress(supervisor->log, record, arena);
    } else {
        if (record_is(record, "process")) {
            session->processes++;
            LIST_PUSH(&session->arena, &supervisor->guests, (pid_t)record_number(record, "pid"));
        }
        if (session->receive) session->receive(session, record);
    }
    arena_release(&scratch);
}

// A guest that is in a kernel, or about to start one, answers with a diagnostic and ends.
static void ask_for_kernels(void) {
    family_signal_all(CHANNEL_SIGNAL);
}

// The program may have its own use for a signal. Only a second Ctrl-C overrules it, and only to
// stop a kernel.
static void pass_signal(struct supervisor *supervisor, struct family_signal received) {
    pid_t first = supervisor->family.first;
    bool interrupts = received.number == SIGINT || received.number == SIGTERM;
    if (interrupts) supervisor->session->stopped = true;
    if (interrupts && ++supervisor->interruptions > 1) ask_for_kernels();
    if (received.from_terminal) return;
    if (first && !interrupts)
        kill(first, received.number);
    else
        family_signal_all(received.number);
}

static void time_out(struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    supervisor->timed_out = session->stopped = true;
    supervisor->kill_at_ns = now_ns() + (supervisor->guests.count ? ANSWER_NS : 0);
    keep(session,
         &(struct diagnostic){.severity = SEVERITY_ERROR,
                              .kind = "timeout",
                              .message = arena_format(&session->arena,
                                                      "the program is still running after %g s",
                                                      session->invocation->options.timeout)});
}

// A CUDA process that was left in the background still has things to tell.
static bool is_running(struct supervisor *supervisor) {
    if (supervisor->family.first) return true;
    while (supervisor->guests.count &&
           !family_has(supervisor->guests.items[supervisor->guests.count - 1]))
        supervisor->guests.count--;
    return supervisor->guests.count > 0;
}

static void supervise(struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    uint64_t start = now_ns(), limit = (uint64_t)(session->invocation->options.timeout * 1e9);
    do {
        struct family_signal received = family_wait(&supervisor->family, POLL_NS);
        session->elapsed_ns = now_ns() - start;
        if (received.number) pass_signal(supervisor, received);
        channel_drain(&supervisor->channel, receive_line, supervisor);
        if (limit && session->elapsed_ns >= limit && !supervisor->timed_out &&
            is_running(supervisor))
            time_out(supervisor);
        if (supervisor->timed_out && now_ns() >= supervisor->kill_at_ns) break;
        // Again and again, for a guest may be between two launches.
        if (supervisor->timed_out) ask_for_kernels();
    } while (is_running(supervisor));
    if (supervisor->timed_out) family_kill(&supervisor->family);
    channel_drain(&supervisor->channel, receive_line, supervisor);
    terminal_clear_status(supervisor->log);
}

// A shell would name the signal, but sees only our status.
static void conclude(const struct supervisor *supervisor) {
    struct session *session = supervisor->session;
    int wait_status = supervisor->family.wait_status;
    int ending = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    session->program_status = process_exit_status(wait_status);
    if (supervisor->timed_out)
        session->program_status = STATUS_TIMED_OUT;
    else if (ending && ending != SIGPIPE && !session->stopped && !session->failed)
        terminal_note(supervisor->log, "the program ended on signal %d (%s)", ending,
                      strsignal(ending));
}

static bool start(struct supervisor *supervisor, struct error *error) {
    struct session *session = supervisor->session;
    const struct options *options = &session->invocation->options;
    struct words arguments = {0};
    if (options->sources.count) {
        session->program = build_sources(session->invocation, &session->build, error);
        words_add(&session->arena, &arguments, session->program);
    } else {
        session->program = program_find(&session->arena, options->arguments.items[0], error);
    }
    if (!session->program || !(session->on_gpu || program_can_be_entered(session->program, error)))
        return false;
    FOR_EACH_ITEM (argument, &options->arguments) words_add(&session->arena, &arguments, *argument);
    char **environment = guest_environment(session, supervisor->channel.address.text, error);
    fflush(NULL);
    return environment && family_start(&supervisor->family, session->program, arguments.items,
                                       environment, session->discard_output, error);
}

// `heddle check ctest` must not come back clean because each test has a `heddle check` of its own.
static struct sink *open_outer_sink(struct session *session) {
    struct settings outer;
    bool is_nested = settings_from_environment(&session->arena, &outer) &&
                     strcmp(outer.command, session->invocation->command->name) == 0 &&
                     access(outer.channel, W_OK) == 0;
    return is_nested ? sink_open(outer.channel) : NULL;
}

bool session_run(struct session *session) {
    struct supervisor supervisor = {.session = session, .log = &session->invocation->log};
    struct error error;
    session->symbols = symbols_create();
    bool connected = channel_create(&supervisor.channel, &error);
    session->started = connected && start(&supervisor, &error);
    if (session->started) {
        supervisor.outer = open_outer_sink(session);
        supervise(&supervisor);
        sink_close(supervisor.outer);
        conclude(&supervisor);
        family_release(&supervisor.family);
    } else {
        session_fail(session, &error);
    }
    if (connected) channel_close(&supervisor.channel);
    return session->started;
}

int session_status(const struct session *session) {
    return session->failed ? STATUS_HEDDLE_FAILED : session->program_status;
}

void session_release(struct session *session) {
    symbols_destroy(session->symbols);
    text_release(&session->guest_fields);
    arena_release(&session->arena);
}
