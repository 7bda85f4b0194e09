#include "cli/options.h"

#include "cli/build/directives.h"
#include "protocol/settings.h"
#include "support/distance.h"
#include "support/file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096, MAX_SECONDS = 1000000000 };

// clang-format off
#define AT(field) .offset = offsetof(struct options, field)
static const struct {
    unsigned group; // zero for every command
    struct command_option option;
} common_options[] = {
    {TAKES_DEVICE, {"--device", "NAME", "the GPU: a product such as rtx4090, or a capability such as sm_86", OPTION_TEXT, AT(device)}},
    {TAKES_BUILD, {"-D", "NAME[=VALUE]", "define a macro, overriding the source's own #define", OPTION_LIST, AT(defines)}},
    {TAKES_BUILD, {"-I", "DIR", "look for headers here too", OPTION_LIST, AT(includes)}},
    {TAKES_BUILD, {"--nvcc-flag", "FLAG", "pass a flag to nvcc", OPTION_LIST, AT(nvcc_flags)}},
    {TAKES_SELECTION, {"--kernel", "GLOB", "only kernels of this name; may be repeated", OPTION_LIST, AT(kernels)}},
    {TAKES_SELECTION, {"--launch-skip", "N", "pass over the first N such launches", OPTION_NUMBER, AT(launch_skip)}},
    {TAKES_SELECTION, {"--launch-count", "N", "take at most N launches", OPTION_NUMBER, AT(launch_count), .minimum = 1}},
    {TAKES_TARGET, {"--threads", "N", "CPU workers (default: every core that may be used)", OPTION_NUMBER, AT(threads), .minimum = 1, .maximum = MAX_THREADS}},
    {TAKES_TARGET, {"--gpus", "N", "how many devices to emulate (default 1)", OPTION_NUMBER, AT(gpus), .minimum = 1, .maximum = SETTINGS_MAX_GPUS}},
    {TAKES_TARGET, {"--memory", "BYTES", "the emulated device's memory, such as 2G", OPTION_BYTES, AT(memory), .minimum = 1}},
    {TAKES_TARGET, {"--timeout", "SECONDS", "stop the program after this long, and say where it was", OPTION_SECONDS, AT(timeout)}},
    {TAKES_JSON, {"--json", "FILE", "also write the report as JSON; %p is the process id", OPTION_TEXT, AT(json)}},
    {TAKES_HTML, {"--html", "FILE", "also write the report as a web page", OPTION_TEXT, AT(html)}},
    {0, {"--log-file", "FILE", "write Heddle's messages here instead of to stderr", OPTION_TEXT, AT(log_file)}},
    {0, {"--quiet", NULL, "leave out notes and progress", OPTION_FLAG, AT(quiet)}},
    {0, {"--version", NULL, "print Heddle's version", OPTION_FLAG, AT(version)}},
    {0, {"--help", NULL, "print this help", OPTION_FLAG, AT(help)}},
};
// clang-format on

struct parser {
    struct invocation *invocation;
    struct taken_options taken;
    const char *const *next;
    struct error *error;
};

struct taken_options options_taken_by(struct arena *arena, const struct command *command) {
    struct taken_options taken = {0};
    for (const struct command_option *own = command->options; own && own->name; own++)
        LIST_PUSH(arena, &taken.list, (struct taken_option){own, false});
    for (size_t i = 0; i < COUNT_OF(common_options); i++)
        if (!common_options[i].group || (command->takes & common_options[i].group))
            LIST_PUSH(arena, &taken.list, (struct taken_option){&common_options[i].option, true});
    return taken;
}

// Accepts 4096, 1.5G, 512MiB and 64kb. Every unit is a power of 1024.
static bool parse_bytes(const char *text, uint64_t *bytes) {
    static const char units[] = "kmgt";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    long double amount = strtold(text, &end);
    if (digits == 0 || end != text + digits) return false;
    end += *end == ' ';
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    if (unit) {
        amount *= (long double)(UINT64_C(1) << 10 * (unit - units + 1));
        end += end[1] == 'i' ? 2 : 1;
    } else if (memchr(text, '.', digits)) {
        return false;
    }
    end += *end == 'B' || *end == 'b';
    if (*end || amount >= 0x1p63L) return false;
    *bytes = (uint64_t)amount;
    return true;
}

static bool parse_number(const char *text, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static bool store_amount(const struct command_option *option, const char *text, uint64_t *value,
                         struct error *error) {
    if (option->type == OPTION_BYTES && !parse_bytes(text, value))
        return error_set(error, "%s takes a size such as 4096, 48K or 2G, not '%s'", option->name,
                         text);
    if (option->type == OPTION_NUMBER && !parse_number(text, value))
        return error_set(error, "%s takes a whole number, not '%s'", option->name, text);
    if (*value < option->minimum)
        return error_set(error, "%s must be at least %" PRIu64 ", not %s", option->name,
                         option->minimum, text);
    if (option->maximum && *value > option->maximum)
        return error_set(error, "%s must be at most %" PRIu64 ", not %s", option->name,
                         option->maximum, text);
    return true;
}

static bool store_seconds(const struct command_option *option, const char *text, double *seconds,
                          struct error *error) {
    char *end;
    *seconds = strtod(text, &end);
    if (*seconds > 0 && *seconds <= MAX_SECONDS && (!*end || strcmp(end, "s") == 0)) return true;
    return error_set(error, "%s takes a number of seconds above zero, such as 2.5, not '%s'",
                     option->name, text);
}

static bool store(struct parser *parser, const struct taken_option *taken, const char *value) {
    struct invocation *invocation = parser->invocation;
    const struct command_option *option = taken->option;
    void *field = (char *)(taken->common ? &invocation->options : invocation->own) + option->offset;
    if (option->type == OPTION_FLAG) {
        *(bool *)field = true;
        return !value || error_set(parser->error, "%s takes no value", option->name);
    }
    if (!value && *parser->next) value = *parser->next++;
    if (!value || !*value)
        return error_set(parser->error, "%s needs a value: %s %s", option->name, option->name,
                         option->value);
    switch (option->type) {
    case OPTION_TEXT: *(const char **)field = value; return true;
    case OPTION_LIST: words_add(&invocation->arena, field, value); return true;
    case OPTION_SECONDS: return store_seconds(option, value, field, parser->error);
    default: return store_amount(option, value, field, parser->error);
    }
}

static bool refuse_option(struct parser *parser, const char *word) {
    const struct command *command = parser->invocation->command;
    const char *name = arena_string(&parser->invocation->arena, word, strcspn(word, "="));
    error_set(parser->error, "`heddle %s` has no option %s", command->name, name);
    FOR_EACH_ITEM (taken, &parser->taken.list) {
        const char *known = taken->option->name;
        bool begins_it = strlen(name) > 3 && strncmp(name, known, strlen(name)) == 0;
        if (known[1] == '-' && (begins_it || edit_distance(name, known) <= 2))
            return error_help(parser->error, "did you mean %s?", known);
    }
    if (command->takes & TAKES_TARGET)
        error_help(parser->error,
                   "write `--nvcc-flag %s` to give it to nvcc, or `-- %s` at the end to give it to "
                   "the program",
                   word, word);
    return false;
}

static bool parse_option(struct parser *parser, const char *word) {
    if (strcmp(word, "-h") == 0) word = "--help";
    if (strcmp(word, "-q") == 0) word = "--quiet";
    FOR_EACH_ITEM (taken, &parser->taken.list) {
        size_t length = strlen(taken->option->name);
        if (strncmp(word, taken->option->name, length) != 0) continue;
        const char *rest = word + length;
        if (!*rest) return store(parser, taken, NULL);
        if (*rest == '=') return store(parser, taken, rest + 1);
        if (length == 2) return store(parser, taken, rest);
    }
    return refuse_option(parser, word);
}

bool options_name_source(const char *word) {
    static const char *const suffixes[] = {".cu", ".c", ".cpp", ".cc", ".cxx"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (path_has_suffix(word, suffixes[i])) return true;
    return false;
}

// A file's name may begin with a dash.
static bool is_option(const char *word) {
    if (word[0] != '-' || !word[1]) return false;
    return !options_name_source(word) || strchr("-DI", word[1]);
}

static bool take_arguments(struct parser *parser) {
    struct invocation *invocation = parser->invocation;
    while (*parser->next)
        words_add(&invocation->arena, &invocation->options.arguments, *parser->next++);
    return true;
}

static bool take_command(struct parser *parser, const char *program) {
    if (path_has_suffix(program, ".py"))
        words_add(&parser->invocation->arena, &parser->invocation->options.arguments, "python3");
    words_add(&parser->invocation->arena, &parser->invocation->options.arguments, program);
    if (*parser->next && strcmp(*parser->next, "--") == 0) parser->next++;
    return take_arguments(parser);
}

static bool parse_operand(struct parser *parser, const char *word) {
    struct invocation *invocation = parser->invocation;
    struct words *sources = &invocation->options.sources;
    unsigned takes = invocation->command->takes;
    if ((takes & TAKES_FILES) || ((takes & TAKES_TARGET) && options_name_source(word))) {
        words_add(&invocation->arena, sources, word);
        return true;
    }
    if (!(takes & TAKES_TARGET))
        return error_set(parser->error, "`heddle %s` has no use for '%s'",
                         invocation->command->name, word);
    if (sources->count == 0) return take_command(parser, word);
    error_set(parser->error, "'%s' is not a source file (.cu, .c or .cpp)", word);
    return error_help(parser->error, "the program's arguments follow `--`: heddle %s %s -- %s",
                      invocation->command->name, sources->items[0], word);
}

static bool parse_words(struct parser *parser) {
    const struct invocation *invocation = parser->invocation;
    for (bool options_ended = false; *parser->next;) {
        const char *word = *parser->next++;
        if (strcmp(word, "--") == 0) {
            if ((invocation->command->takes & TAKES_TARGET) && invocation->options.sources.count)
                return take_arguments(parser);
            options_ended = true;
        } else if (!options_ended && is_option(word)) {
            if (!parse_option(parser, word)) return false;
        } else if (!parse_operand(parser, word)) {
            return false;
        }
    }
    return true;
}

static bool check_define(const char *define, struct error *error) {
    const char *end = define + macro_name_length(define);
    if (end == define || (*end && *end != '=' && *end != '('))
        return error_set(error, "-D takes NAME or NAME=VALUE, not '%s'", define);
    if (strpbrk(define, "\r\n") || define[strlen(define) - 1] == '\\')
        return error_set(error, "the value of -D %.*s must be one line", (int)(end - define),
                         define);
    return true;
}

static bool check_target(const struct invocation *invocation, struct error *error) {
    const struct options *options = &invocation->options;
    FOR_EACH_ITEM (define, &options->defines)
        if (!check_define(*define, error)) return false;
    if (!(invocation->command->takes & TAKES_TARGET) || options->sources.count) return true;
    if (options->arguments.count == 0)
        return error_set(error, "`heddle %s` needs source files or a program",
                         invocation->command->name);
    if (options->defines.count || options->includes.count || options->nvcc_flags.count)
        return error_set(error, "-D, -I and --nvcc-flag apply to source files, and %s is not one",
                         options->arguments.items[0]);
    return true;
}

bool options_parse(struct invocation *invocation, const char *const *words, struct error *error) {
    const struct command *command = invocation->command;
    struct arena *arena = &invocation->arena;
    invocation->own = arena_allocate(arena, 1, command->own_size + 1);
    if (command->own_defaults) memcpy(invocation->own, command->own_defaults, command->own_size);
    struct parser parser = {invocation, options_taken_by(arena, command), words, error};
    if (!parse_words(&parser)) return false;
    return invocation->options.help || invocation->options.version ||
           check_target(invocation, error);
}
