#include "cli/command.h"

#include "report/document.h"
#include "support/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int command_misused(struct invocation *invocation, const char *format, ...) {
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    error_help(&error, "see `heddle %s --help`", invocation->command->name);
    terminal_error(&invocation->log, &error);
    return STATUS_USAGE;
}

int command_refused(struct invocation *invocation, const struct error *error) {
    if (!*error->help) return command_misused(invocation, "%s", error->message);
    terminal_error(&invocation->log, error);
    return STATUS_USAGE;
}

int command_failed(struct invocation *invocation, const struct error *error) {
    terminal_error(&invocation->log, error);
    return STATUS_HEDDLE_FAILED;
}

bool command_check_report_path(struct invocation *invocation, const char *path,
                               struct error *error) {
    if (!path || strcmp(path, "-") == 0) return true;
    path = document_path(&invocation->arena, path);
    FOR_EACH_ITEM (source, &invocation->options.sources)
        if (strcmp(*source, path) == 0)
            return error_set(error, "the report would overwrite the source file %s", path);
    if (access(path, W_OK) == 0 || access(path_folder(&invocation->arena, path), W_OK) == 0)
        return true;
    return error_set(error, "cannot write %s: %s", path, strerror(errno));
}

static bool names_stdout(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

bool command_report_takes_stdout(const struct invocation *invocation) {
    return names_stdout(invocation->options.json) || names_stdout(invocation->options.html);
}

bool command_save_json(struct invocation *invocation, const struct json_t *document) {
    struct error error;
    const char *path = invocation->options.json;
    if (!path || document_save(document, path, &error)) return true;
    command_failed(invocation, &error);
    return false;
}

const char *command_subject(const struct invocation *invocation) {
    const struct options *options = &invocation->options;
    return (options->sources.count ? options->sources : options->arguments).items[0];
}

char *command_private_file(struct arena *arena, const char *name) {
    char self[PATH_MAX];
    const char *bin = path_folder(arena, realpath("/proc/self/exe", self) ? self : ".");
    return arena_format(arena, "%s/lib/heddle/%s", path_folder(arena, bin), name);
}
