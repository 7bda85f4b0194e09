// The records that every command understands: diagnostics, progress and a CUDA process's life.
#pragma once

#include "protocol/sink.h"
#include "protocol/stack.h"

enum severity {
    SEVERITY_NOTE, // hidden by --quiet
    SEVERITY_WARNING,
    SEVERITY_ERROR,   // the program's mistake
    SEVERITY_FAILURE, // Heddle could not do the job: the command exits 125
};

// A line of device code, or a host call stack that the command turns into the user's line.
struct location {
    const char *file; // null or empty if unknown
    uint32_t line;
    const char *note;               // such as "allocated here"; may be null
    const struct host_stack *stack; // in the program, instead of file and line
    const char *frames;             // in the command: that stack as its record spelled it
};

enum { DIAGNOSTIC_MAX_LOCATIONS = 6, DIAGNOSTIC_MAX_NOTES = 6 };

// Only the message is required. Unused locations and notes are zero.
struct diagnostic {
    enum severity severity;
    const char *kind; // such as "invalid-launch"
    const char *message, *help;
    const char *kernel;                                  // mangled or not; the command demangles it
    uint64_t count;                                      // how often it happened; zero means once
    struct location locations[DIAGNOSTIC_MAX_LOCATIONS]; // the first is where it is reported
    const char *notes[DIAGNOSTIC_MAX_NOTES];
};

const char *severity_name(enum severity severity);
bool location_is_set(const struct location *location);

static inline bool location_has_line(const struct location *location) {
    return location->file && *location->file;
}

// Sends a record of type "diagnostic" and waits until the command has seen it.
void diagnostic_send(struct sink *sink, const struct diagnostic *diagnostic);
// Begins that record, for a sender that has more fields to add or does not want to wait.
void diagnostic_write(struct text *line, const struct diagnostic *diagnostic);
// The result points into the record.
void diagnostic_read(const struct record *record, struct diagnostic *diagnostic);

// Heddle could not do the job. `kernel` and `stack` may be null.
void failure_send(struct sink *sink, const struct error *error, const char *kernel,
                  const struct host_stack *stack);

// The line by which a process that is stopped outside any kernel names the one that it ran last.
// It is made beforehand, for sink_send_ready, and the caller frees it.
char *last_kernel_line(const char *kernel, const char *file, uint32_t line);

// A long launch is under way. Once it has sent one, a launch must end with progress_end, which
// waits until the terminal's line is clear again.
void progress_send(struct sink *sink, const char *kernel, uint64_t blocks_done, uint64_t blocks,
                   uint64_t elapsed_ns);
void progress_end(struct sink *sink);
