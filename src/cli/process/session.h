// One run of the user's program, with the records of all its processes.
//
//     struct session session = {.invocation = invocation, .receive = ..., .context = ...};
//     session_run(&session);
//     ... render the report ...
//     int status = session_status(&session);
//     session_release(&session);
#pragma once

#include "cli/build/build.h"
#include "report/symbols.h"

struct session {
    // Set by the caller; only the first is required.
    struct invocation *invocation;
    struct build_request build;
    const char *settings_command; // settings.command, if not the command's name
    struct text settings_fields;  // more fields for the settings, made with record_add
    bool on_gpu;                  // no preload: the program meets NVIDIA's runtime
    bool hooks_libc;              // see check/host/libc_hooks.h
    struct words environment;     // more "NAME=VALUE" for the program
    const char *output;           // a file for its stdout, or null
    // Called for each record as it arrives, other than progress and diagnostics. The record lasts
    // until the call returns.
    void (*receive)(struct session *session, const struct record *record);
    // Called for each diagnostic below a failure, with its stacks located and its kernel demangled.
    // Return true to take it over; otherwise the session prints it, once, and lists it below. Its
    // strings and the record last until session_release.
    bool (*diagnose)(struct session *session, const struct diagnostic *diagnostic,
                     const struct record *record);
    void *context;

    // Set by session_run.
    const char *program; // the path of what was built or named
    bool started;        // false after a failed build, for one
    bool failed;         // Heddle could not do the job, and has said why
    bool stopped;        // by --timeout or Ctrl-C
    int program_status;  // 128 + N after signal N
    uint64_t elapsed_ns;
    uint64_t processes; // that used CUDA
    LIST_OF(struct diagnostic) diagnostics;
    struct symbols *symbols;
    struct arena arena;
};

// Builds the target if it is source, runs it, and prints whatever goes wrong. Returns `started`.
bool session_run(struct session *session);
// Prints the diagnostic and lists it. Its strings must last as long as the session.
void session_keep(struct session *session, const struct diagnostic *diagnostic);
// Prints the error and marks the session failed.
void session_fail(struct session *session, const struct error *error);
// 125 if the session failed, otherwise the program's.
int session_status(const struct session *session);
void session_release(struct session *session);
