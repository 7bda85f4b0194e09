#include "report/terminal.h"

#include "report/source.h"
#include "support/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { EXCERPT_MAX_BYTES = 240 };

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",       [STYLE_RED] = "1;31",
    [STYLE_GREEN] = "1;32",   [STYLE_YELLOW] = "1;33", [STYLE_BLUE] = "1;34",
    [STYLE_MAGENTA] = "1;35", [STYLE_CYAN] = "1;36",
};

struct terminal terminal_open(FILE *stream) {
    const char *kind = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    bool interactive = isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
    return (struct terminal){.stream = stream,
                             .interactive = interactive,
                             .colour = interactive && !(no_colour && *no_colour)};
}

unsigned terminal_columns(const struct terminal *terminal) {
    struct winsize size;
    bool known = ioctl(fileno(terminal->stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? size.ws_col : 80;
}

// C0 and C1 controls, and the marks that reorder the text around them.
static bool is_control(const unsigned char *at) {
    if (at[0] == 0xc2) return at[1] < 0xa0;
    if (at[0] == 0xe2 && at[1] == 0x80) return at[2] >= 0xaa && at[2] <= 0xae;
    if (at[0] == 0xe2 && at[1] == 0x81) return at[2] >= 0xa6 && at[2] <= 0xa9;
    return (at[0] < ' ' && at[0] != '\n' && at[0] != '\t') || at[0] == 0x7f;
}

static void add_safely(struct text *safe, const char *text) {
    while (*text) {
        size_t length = utf8_length(text);
        if (length && !is_control((const unsigned char *)text)) {
            text_append(safe, text, length);
            text += length;
        } else {
            text_format(safe, "\\x%02x", (unsigned char)*text++);
        }
    }
}

__attribute__((format(printf, 3, 0))) static void
print_styled(struct terminal *terminal, enum style style, const char *format, va_list arguments) {
    struct text raw = {0}, safe = {0};
    text_vformat(&raw, format, arguments);
    bool coloured = terminal->colour && style != STYLE_PLAIN;
    if (coloured) text_format(&safe, "\033[%sm", style_codes[style]);
    add_safely(&safe, text_string(&raw));
    if (coloured) text_add(&safe, "\033[0m");
    terminal_clear_status(terminal);
    fputs(text_string(&safe), terminal->stream);
    text_release(&raw);
    text_release(&safe);
}

void terminal_print(struct terminal *terminal, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_styled(terminal, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void terminal_styled(struct terminal *terminal, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_styled(terminal, style, format, arguments);
    va_end(arguments);
}

void terminal_wrapped(struct terminal *terminal, size_t indent, size_t columns, const char *text) {
    for (size_t room = columns - indent; strlen(text) > room;) {
        const char *space = memrchr(text, ' ', room + 1);
        if (!space) space = strchr(text, ' ');
        if (!space) break;
        terminal_print(terminal, "%.*s\n%*s", (int)(space - text), text, (int)indent, "");
        text = space + 1;
    }
    terminal_print(terminal, "%s\n", text);
}

// The longest prefix of whole characters within `limit` bytes.
static int fitting_length(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    while (length > 0 && (text[length] & 0xc0) == 0x80) length--;
    return (int)length;
}

// "   25 |     add<<<1, N>>>(a, b);", or nothing if the line cannot be read.
static void print_excerpt(struct terminal *terminal, const char *file, uint32_t line) {
    struct arena arena = {0};
    const char *source = source_line(&arena, file, line);
    if (source) {
        int length = fitting_length(source, EXCERPT_MAX_BYTES);
        terminal_styled(terminal, STYLE_DIM, "%5" PRIu32 " |", line);
        terminal_print(terminal, " %.*s%s\n", length, source, source[length] ? "..." : "");
    }
    arena_release(&arena);
}

static void print_heading(struct terminal *terminal, const struct location *location,
                          enum severity severity) {
    if (!location_has_line(location))
        terminal_styled(terminal, STYLE_BOLD, "heddle: ");
    else if (location->line)
        terminal_styled(terminal, STYLE_BOLD, "%s:%" PRIu32 ": ",
                        source_display_path(location->file), location->line);
    else
        terminal_styled(terminal, STYLE_BOLD, "%s: ", source_display_path(location->file));
    enum style style = severity == SEVERITY_NOTE      ? STYLE_CYAN
                       : severity == SEVERITY_WARNING ? STYLE_MAGENTA
                                                      : STYLE_RED;
    terminal_styled(terminal, style, "%s: ", severity_name(severity));
}

static void print_remark(struct terminal *terminal, enum style style, const char *label,
                         const char *remark) {
    if (!remark || !*remark) return;
    terminal_styled(terminal, style, "   %s: ", label);
    terminal_print(terminal, "%s\n", remark);
}

static void print_related(struct terminal *terminal, const struct location *location) {
    if (!location_has_line(location)) return;
    print_heading(terminal, location, SEVERITY_NOTE);
    terminal_print(terminal, "%s\n", location->note ? location->note : "and here");
    print_excerpt(terminal, location->file, location->line);
}

void terminal_diagnostic(struct terminal *terminal, const struct diagnostic *diagnostic) {
    if (terminal->quiet && diagnostic->severity == SEVERITY_NOTE) return;
    const struct location *first = &diagnostic->locations[0];
    print_heading(terminal, first, diagnostic->severity);
    terminal_styled(terminal, diagnostic->severity == SEVERITY_NOTE ? STYLE_PLAIN : STYLE_BOLD,
                    "%s", diagnostic->message);
    if (diagnostic->count > 1) terminal_print(terminal, " (%" PRIu64 " times)", diagnostic->count);
    if (diagnostic->kind) terminal_print(terminal, " [%s]", diagnostic->kind);
    terminal_print(terminal, "\n");
    if (location_has_line(first)) print_excerpt(terminal, first->file, first->line);
    for (size_t i = 1; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        print_related(terminal, &diagnostic->locations[i]);
    print_remark(terminal, STYLE_GREEN, "help", diagnostic->help);
    for (size_t i = 0; i < DIAGNOSTIC_MAX_NOTES; i++)
        print_remark(terminal, STYLE_CYAN, "note", diagnostic->notes[i]);
    fflush(terminal->stream);
}

void terminal_error(struct terminal *terminal, const struct error *error) {
    terminal_diagnostic(terminal, &(struct diagnostic){.severity = SEVERITY_ERROR,
                                                       .message = error->message,
                                                       .help = error->help});
}

void terminal_note(struct terminal *terminal, const char *format, ...) {
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    terminal_diagnostic(terminal, &(struct diagnostic){.message = text_string(&message)});
    text_release(&message);
}

void terminal_status(struct terminal *terminal, const char *format, ...) {
    if (!terminal->interactive || terminal->quiet) return;
    struct text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    add_safely(&safe, text_string(&raw));
    const char *status = text_string(&safe);
    int length =
        fitting_length(status, min_u64(terminal_columns(terminal) - 1, strcspn(status, "\n")));
    fprintf(terminal->stream, "\r%.*s\033[K", length, status);
    fflush(terminal->stream);
    terminal->status_shown = true;
    text_release(&raw);
    text_release(&safe);
}

void terminal_clear_status(struct terminal *terminal) {
    if (!terminal->status_shown) return;
    terminal->status_shown = false;
    fputs("\r\033[K", terminal->stream);
    fflush(terminal->stream);
}
