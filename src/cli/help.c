#include "cli/help.h"

#include "cli/options.h"

#include <string.h>

enum { HELP_COLUMNS = 80, OPTION_COLUMNS = 24 };

static const char introduction[] =
    "Heddle runs CUDA programs on the CPU, checks and profiles them, and plans and\n"
    "tunes their launches.\n";

static const char *const statuses[][2] = {
    {"1", "check found an error, profile missed --fail-under, or plan's launch is invalid."},
    {"2", "Wrong usage."},
    {"124", "The program outlasted --timeout."},
    {"125", "Heddle could not do the job: a failed build, no PTX, a call that it lacks."},
};

static const char *const variables[][2] = {
    {"HEDDLE_NVCC", "The nvcc to use, instead of the one on PATH."},
    {"HEDDLE_CACHE_DIR", "Where builds and compiled kernels are kept, instead of ~/.cache/heddle."},
    {"HEDDLE_CPU",
     "The level to compile kernels for (x86-64, or x86-64-v2 to -v4), not this CPU's."},
    {"NO_COLOR", "Turns colour off."},
};

void help_overview(struct terminal *terminal) {
    terminal_print(terminal, "%s\n", introduction);
    terminal_styled(terminal, STYLE_BOLD, "Usage:");
    terminal_print(terminal, " heddle COMMAND [OPTIONS] ...\n\n");
    for (const struct command *const *command = commands; *command; command++) {
        terminal_styled(terminal, STYLE_BOLD, "  %-10s", (*command)->name);
        terminal_print(terminal, "%s\n", (*command)->summary);
    }
    terminal_print(terminal, "\nStart with `heddle run prog.cu`. `heddle COMMAND --help` lists a "
                             "command's\noptions, and `heddle completion bash|zsh|fish` prints a "
                             "completion script.\n");
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

void help_command(struct terminal *terminal, const struct command *command) {
    terminal_styled(terminal, STYLE_BOLD, "Usage:");
    terminal_print(terminal, " heddle %s [OPTIONS]%s%s\n\n", command->name,
                   command->operands ? " " : "", or_empty(command->operands));
    const char *about = command->description ? command->description : command->summary;
    terminal_print(terminal, "%s%s\n", about, about[strlen(about) - 1] == '\n' ? "" : "\n");
    terminal_styled(terminal, STYLE_BOLD, "Options:\n");
    struct arena arena = {0};
    struct taken_options options = options_taken_by(&arena, command);
    FOR_EACH_ITEM (taken, &options.list) {
        const char *form =
            arena_format(&arena, "  %s %s", taken->option->name, or_empty(taken->option->value));
        if (strlen(form) >= OPTION_COLUMNS) {
            terminal_print(terminal, "%s\n", form);
            form = "";
        }
        terminal_print(terminal, "%-*s", OPTION_COLUMNS, form);
        terminal_wrapped(terminal, OPTION_COLUMNS, HELP_COLUMNS, taken->option->help);
    }
    arena_release(&arena);
}

static void put_roff(FILE *stream, const char *before, const char *text, const char *after) {
    fprintf(stream, "%s\\&", before);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stream);
        else
            fputc(*text, stream);
        if (*text == '\n') fputs("\\&", stream);
    }
    fputs(after, stream);
}

static void put_roff_table(FILE *stream, const char *const rows[][2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        put_roff(stream, ".TP\n.B ", rows[i][0], "\n");
        put_roff(stream, "", rows[i][1], "\n");
    }
}

static void put_roff_command(FILE *stream, const struct command *command) {
    fprintf(stream, ".SS heddle %s [OPTIONS] ", command->name);
    put_roff(stream, "", or_empty(command->operands), "\n");
    put_roff(stream, ".nf\n", command->description ? command->description : command->summary,
             "\n.fi\n");
    struct arena arena = {0};
    struct taken_options options = options_taken_by(&arena, command);
    FOR_EACH_ITEM (taken, &options.list) {
        put_roff(stream, ".TP\n\\fB", taken->option->name, "\\fR ");
        put_roff(stream, "\\fI", or_empty(taken->option->value), "\\fR\n");
        put_roff(stream, "", taken->option->help, "\n");
    }
    arena_release(&arena);
}

void help_manual_page(FILE *stream) {
    fputs(".TH HEDDLE 1 \"\" \"Heddle " HEDDLE_VERSION "\" \"User Commands\"\n"
          ".SH NAME\nheddle \\- run, check, profile, plan and tune CUDA programs\n"
          ".SH SYNOPSIS\n.B heddle\n.I COMMAND\n[\\fIOPTIONS\\fR] ...\n",
          stream);
    fprintf(stream, ".SH DESCRIPTION\n%sIt runs a program with your rights, and is no sandbox.\n",
            introduction);
    fputs(".SH COMMANDS\n", stream);
    for (const struct command *const *command = commands; *command; command++)
        put_roff_command(stream, *command);
    fputs(".SH EXIT STATUS\nThe program's own (128 + N after signal N), except:\n", stream);
    put_roff_table(stream, statuses, COUNT_OF(statuses));
    fputs(".SH ENVIRONMENT\n", stream);
    put_roff_table(stream, variables, COUNT_OF(variables));
}
