// heddle: picks the command, parses its options and runs it.
#include "cli/help.h"
#include "cli/options.h"
#include "device/driver.h"
#include "report/document.h"
#include "support/distance.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_DEVICE "h100"

// A file opened later must not take the place of a closed stream, and receive its output.
static void hold_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0) return commands[i];
    return NULL;
}

static int refuse_command(struct invocation *invocation, const char *name) {
    struct error error;
    error_set(&error, "'%s' is not a command", name);
    error_help(&error, "`heddle --help` lists the commands");
    if (access(name, F_OK) == 0) error_help(&error, "did you mean `heddle run %s`?", name);
    for (const struct command *const *command = commands; *command; command++)
        if (edit_distance(name, (*command)->name) <= 2)
            error_help(&error, "did you mean `heddle %s`?", (*command)->name);
    return command_refused(invocation, &error);
}

static bool find_device(const char *name, struct heddle_device *device, struct error *error) {
    if (name && strcasecmp(name, DRIVER_DEVICE_NAME) == 0) {
        if (driver_devices(device, 1)) return true;
        error_set(error, "--device local needs an NVIDIA GPU and its driver");
        return error_help(error, "name a GPU instead; `heddle devices` lists them");
    }
    if (heddle_device_find(name ? name : DEFAULT_DEVICE, device)) return true;
    const char *nearest[3];
    size_t count = heddle_device_suggest(name, nearest, COUNT_OF(nearest));
    struct text guess = {0};
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "did you mean " : i + 1 < count ? ", " : " or ";
        text_format(&guess, "%s%s%s", before, nearest[i], i + 1 == count ? "? " : "");
    }
    error_set(error, "there is no device '%s'", name);
    error_help(error, "%s`heddle devices` lists them all", text_string(&guess));
    text_release(&guess);
    return false;
}

static bool open_log(struct invocation *invocation, struct error *error) {
    const struct options *options = &invocation->options;
    if (options->log_file) {
        const char *path = document_path(&invocation->arena, options->log_file);
        FILE *stream = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
        if (!stream) return error_set(error, "cannot write %s: %s", path, strerror(errno));
        invocation->log = terminal_open(stream);
    }
    invocation->log.quiet = options->quiet;
    return true;
}

static int print_version(struct invocation *invocation) {
    terminal_print(&invocation->out, "heddle " HEDDLE_VERSION "\n");
    return 0;
}

static int print_help(struct invocation *invocation, const struct command *command) {
    if (command)
        help_command(&invocation->out, command);
    else
        help_overview(&invocation->out);
    return 0;
}

static int invoke(struct invocation *invocation, const char *const *words) {
    struct error error;
    if (!options_parse(invocation, words, &error)) return command_refused(invocation, &error);
    if (invocation->options.help) return print_help(invocation, invocation->command);
    if (invocation->options.version) return print_version(invocation);
    struct heddle_device *device = ARENA_NEW(&invocation->arena, struct heddle_device, 1);
    if (!find_device(invocation->options.device, device, &error))
        return command_refused(invocation, &error);
    invocation->device = device;
    const struct options *options = &invocation->options;
    const char *reports[] = {options->json, options->html, options->log_file};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        int status = command_check_report_path(invocation, reports[i]);
        if (status) return status;
    }
    if (!open_log(invocation, &error)) return command_failed(invocation, &error);
    return invocation->command->run(invocation);
}

static int dispatch(struct invocation *invocation, const char *const *words) {
    const char *name = words[0];
    if (!name) {
        help_overview(&invocation->log);
        return STATUS_USAGE;
    }
    invocation->command = find_command(name);
    if (invocation->command) return invoke(invocation, words + 1);
    const char *topic = words[1] ? words[1] : "";
    if (strcmp(name, "help") == 0 && strcmp(topic, "--roff") == 0) {
        help_manual_page(stdout);
        return 0;
    }
    if (strcmp(name, "help") == 0 && *topic && *topic != '-' && !find_command(topic))
        return refuse_command(invocation, topic);
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return print_help(invocation, find_command(topic));
    if (strcmp(name, "--version") == 0) return print_version(invocation);
    if (strcmp(name, "completion") != 0) return refuse_command(invocation, name);
    if (help_completion(stdout, topic)) return 0;
    return command_refused(invocation,
                           &(struct error){.message = "`heddle completion` needs a shell's name",
                                           "write bash, zsh or fish"});
}

static bool was_written(FILE *stream, const char *name) {
    if (fflush(stream) == 0 && !ferror(stream)) return true;
    fprintf(stderr, "heddle: error: cannot write %s: %s\n", name, strerror(errno));
    return false;
}

int main(int count, char **arguments) {
    hold_standard_descriptors();
    // Whole lines, so that ours and the program's do not cut into each other.
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct invocation invocation = {.out = terminal_open(stdout), .log = terminal_open(stderr)};
    int status = dispatch(&invocation, (const char *const *)arguments + (count > 0));
    FOR_EACH_ITEM (folder, &invocation.temporaries) path_remove(*folder);
    FILE *log = invocation.log.stream;
    if (!was_written(stdout, "to stdout") || (log != stderr && !was_written(log, "the log file")))
        status = STATUS_HEDDLE_FAILED;
    arena_release(&invocation.arena);
    return status;
}
