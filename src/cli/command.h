// A command of `heddle`: its options, its help and its entry point. main.c lists them.
#pragma once

#include "device/heddle.h"
#include "protocol/settings.h"
#include "report/terminal.h"
#include "support/words.h"

enum option_type {
    OPTION_FLAG,    // bool
    OPTION_TEXT,    // const char *
    OPTION_LIST,    // struct words: may be repeated
    OPTION_NUMBER,  // uint64_t, from `minimum` to `maximum`
    OPTION_BYTES,   // uint64_t, which may end in K, M, G or T
    OPTION_SECONDS, // double, above zero
};

// Help, the manual page and shell completion are all made from these.
struct command_option {
    const char *name;  // "--sarif"; null ends a table
    const char *value; // "FILE"; null for a flag
    const char *help;  // lower case, no full stop
    enum option_type type;
    size_t offset;             // of the value in the command's own options
    uint64_t minimum, maximum; // a maximum of zero sets no limit
};

// The common options that a command takes, beside --help and --version.
enum {
    TAKES_DEVICE = 1 << 0,    // --device
    TAKES_BUILD = 1 << 1,     // -D, -I, --nvcc-flag
    TAKES_TARGET = 1 << 2,    // TARGET [-- ARGS], --threads, --memory, --timeout
    TAKES_SELECTION = 1 << 3, // --kernel, --launch-skip, --launch-count
    TAKES_JSON = 1 << 4,
    TAKES_HTML = 1 << 5,
    TAKES_FILES = 1 << 6, // operands that are not a TARGET, left in `sources`
    TAKES_PROGRAM = TAKES_DEVICE | TAKES_BUILD | TAKES_TARGET | TAKES_JSON,
};

// Null or zero where the user gave none.
struct options {
    const char *device; // as typed
    struct words defines, includes, nvcc_flags;
    struct words kernels;
    uint64_t launch_skip, launch_count;
    uint64_t gpus, threads, memory;
    double timeout;
    bool quiet, help, version;
    const char *log_file, *json, *html;
    struct words sources; // files to build
    // With sources, the program's arguments; without, the whole command.
    struct words arguments;
};

struct invocation {
    const struct command *command;
    struct options options;
    void *own;                          // the command's own options
    const struct heddle_device *device; // from --device, or the default
    struct terminal out;                // stdout
    struct terminal log;                // stderr, or --log-file
    struct words temporaries;           // folders to remove when the command ends
    struct arena arena;                 // lasts until the command ends
};

struct command {
    const char *name;
    const char *operands;    // "TARGET [-- ARGS]"
    const char *summary;     // one line, lower case
    const char *description; // for --help, wrapped at 80 columns, with examples; may be null
    unsigned takes;
    const struct command_option *options; // its own; may be null
    size_t own_size;
    const void *own_defaults;                  // null for zeros
    int (*run)(struct invocation *invocation); // returns the exit status
};

extern const struct command run_command, check_command, trace_command, profile_command,
    tune_command, compare_command, plan_command, devices_command, doctor_command;
// All of them, null-terminated.
extern const struct command *const commands[];

// These print the problem and return its status: 2 for the first two, 125 for the last.
PRINTF_LIKE(2) int command_misused(struct invocation *invocation, const char *format, ...);
int command_refused(struct invocation *invocation, const struct error *error);
int command_failed(struct invocation *invocation, const struct error *error);

// Whether --json or --html goes to stdout, where it replaces the text.
bool command_report_takes_stdout(const struct invocation *invocation);
// Better to learn of a mistyped folder now than after a long run. `path` may be null. Returns zero,
// or the status after saying what is wrong.
int command_check_report_path(struct invocation *invocation, const char *path);

// Writes the document to --json's file, if one was named. False after printing why it could not.
struct json_t;
bool command_save_json(struct invocation *invocation, const struct json_t *document);
// The first source file, or else the program: what a report is about.
const char *command_subject(const struct invocation *invocation);

// The path of a file in lib/heddle, found from the running executable.
char *command_private_file(struct arena *arena, const char *name);
