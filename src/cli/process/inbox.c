#include "cli/process/inbox.h"

#include "report/source.h"
#include "support/demangle.h"
#include "support/disguise.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { PROGRESS_DELAY_NS = 500000000 };

// A launch that is refused in a loop is told once.
static void keep_once(struct inbox *inbox, const struct diagnostic *diagnostic) {
    struct session *session = inbox->session;
    struct text identity = {0};
    record_add(&identity, "message", diagnostic->message);
    record_add(&identity, "file", diagnostic->locations[0].file);
    record_add_number(&identity, "line", diagnostic->locations[0].line);
    void **slot = map_slot(&session->arena, &inbox->printed, identity.bytes, identity.length);
    text_release(&identity);
    if (*slot) {
        session->diagnostics.items[(uintptr_t)*slot - 1].count += diagnostic->count;
        return;
    }
    session_keep(session, diagnostic);
    *slot = (void *)(uintptr_t)session->diagnostics.count;
}

static void receive_diagnostic(struct inbox *inbox, const struct record *record) {
    struct session *session = inbox->session;
    struct diagnostic diagnostic;
    diagnostic_read(record, &diagnostic);
    if (diagnostic.kernel) diagnostic.kernel = demangle_kernel(&session->arena, diagnostic.kernel);
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        symbols_locate(session->symbols, &diagnostic.locations[i]);
    bool interrupted = diagnostic.kind && strcmp(diagnostic.kind, "interrupted") == 0;
    bool offered = session->diagnose && !interrupted && diagnostic.severity != SEVERITY_FAILURE;
    if (!offered || !session->diagnose(session, &diagnostic, record)) keep_once(inbox, &diagnostic);
    if (interrupted) session->stopped = inbox->interrupted = true;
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

static const char *keep_field(struct arena *arena, const struct record *record, const char *key) {
    const char *value = record_get(record, key);
    return arena_format(arena, "%s", value ? value : "");
}

static void note_last_kernel(struct inbox *inbox, const struct record *record) {
    struct arena *arena = &inbox->session->arena;
    const char *kernel = demangle_kernel(arena, keep_field(arena, record, "kernel"));
    inbox->last_kernel = (struct diagnostic){
        .message = arena_format(
            arena, "the program was stopped in host code; its last kernel was %s", kernel),
        .kernel = kernel,
        .locations = {{.file = keep_field(arena, record, "file"),
                       .line = (uint32_t)record_number(record, "line")}}};
}

static void refuse_unreached(struct inbox *inbox, const struct record *record) {
    struct arena *arena = &inbox->session->arena;
    keep_once(inbox,
              &(struct diagnostic){
                  .severity = SEVERITY_FAILURE,
                  .message = arena_format(arena, "%s uses CUDA, but Heddle could not enter it",
                                          keep_field(arena, record, "program")),
                  .help = "link it without -static, and let LD_PRELOAD reach it",
                  .count = 1});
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
    struct inbox *inbox = context;
    struct session *session = inbox->session;
    if (inbox->outer) pass_outwards(inbox->outer, line, length);
    struct arena scratch = {0};
    bool lasts = length > strlen(lasting_type) && !memcmp(line, lasting_type, strlen(lasting_type));
    struct arena *arena = lasts ? &session->arena : &scratch;
    struct record *record = ARENA_NEW(arena, struct record, 1);
    if (!read_record(arena, line, length, record)) {
        if (!session->failed)
            session_fail(session,
                         &(struct error){.message = "the program damaged Heddle's records"});
    } else if (lasts) {
        receive_diagnostic(inbox, record);
    } else if (record_is(record, "progress")) {
        show_progress(&session->invocation->log, record, arena);
    } else if (record_is(record, "last-kernel")) {
        note_last_kernel(inbox, record);
    } else if (record_is(record, "unreached")) {
        refuse_unreached(inbox, record);
    } else {
        if (record_is(record, "process")) {
            session->processes++;
            LIST_PUSH(&session->arena, &inbox->cuda_processes, (pid_t)record_number(record, "pid"));
        }
        if (session->receive) session->receive(session, record);
    }
    arena_release(&scratch);
}

// `heddle check ctest` must not come back clean because each test has a `heddle check` of its own.
static struct sink *open_outer_sink(struct session *session) {
    struct settings outer;
    bool is_nested = settings_from_environment(&session->arena, &outer) &&
                     strcmp(outer.command, session->invocation->command->name) == 0 &&
                     access(outer.channel, W_OK) == 0;
    return is_nested ? sink_open(outer.channel) : NULL;
}

bool inbox_open(struct inbox *inbox, struct session *session, struct error *error) {
    *inbox = (struct inbox){.session = session};
    if (!channel_create(&inbox->channel, error)) return false;
    inbox->outer = open_outer_sink(session);
    return true;
}

void inbox_drain(struct inbox *inbox) {
    channel_drain(&inbox->channel, receive_line, inbox);
}

void inbox_close(struct inbox *inbox) {
    sink_close(inbox->outer);
    channel_close(&inbox->channel);
}
