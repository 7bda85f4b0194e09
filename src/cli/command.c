#include "cli/command.h"

#include "cli/options.h"
#include "report/document.h"
#include "support/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

static bool is_same_file(const char *path, const struct stat *file) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == file->st_ino &&
           status.st_dev == file->st_dev;
}

static bool is_compiled(const char *path) {
    char start[SELFMAG];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool is_elf = read(file, start, SELFMAG) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
    close(file);
    return is_elf;
}

// In `--json main.cu kernels.cu`, the report's own name was left out.
static bool holds_work(const struct invocation *invocation, const char *path,
                       const struct stat *file) {
    if (!S_ISREG(file->st_mode)) return false;
    FOR_EACH_ITEM (source, &invocation->options.sources)
        if (is_same_file(*source, file)) return true;
    return options_name_source(path) || is_compiled(path);
}

int command_check_report_path(struct invocation *invocation, const char *path) {
    if (!path || strcmp(path, "-") == 0) return 0;
    path = document_path(&invocation->arena, path);
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && holds_work(invocation, path, &file))
        return command_misused(invocation, "the report would overwrite %s: name a file for it",
                               path);
    if (exists && S_ISDIR(file.st_mode))
        errno = EISDIR;
    else if ((exists && access(path, W_OK) == 0) ||
             access(path_folder(&invocation->arena, path), W_OK) == 0)
        return 0;
    struct error error;
    error_set(&error, "cannot write %s: %s", path, strerror(errno));
    return command_failed(invocation, &error);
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
