// Text for people: colour where it is welcome, and the user's own text made safe to print.
#pragma once

#include "protocol/diagnostic.h"

#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_BLUE,
    STYLE_MAGENTA,
    STYLE_CYAN,
};

struct terminal {
    FILE *stream;
    bool interactive; // a terminal that can redraw a line
    bool colour;
    bool quiet;        // drop notes and progress
    bool status_shown; // a status line is on the screen
};

// Colour needs a terminal, and no NO_COLOR.
struct terminal terminal_open(FILE *stream);
unsigned terminal_columns(const struct terminal *terminal);

// Control characters other than newline and tab, and bytes that are not UTF-8, are printed as
// visible escapes, so any text may be passed.
PRINTF_LIKE(2) void terminal_print(struct terminal *terminal, const char *format, ...);
PRINTF_LIKE(3)
void terminal_styled(struct terminal *terminal, enum style style, const char *format, ...);
// Ends the line with `text`, broken at spaces to fit `columns`. The cursor is at `indent` already.
void terminal_wrapped(struct terminal *terminal, size_t indent, size_t columns, const char *text);

// Like a compiler's: place, severity, message and [kind], then excerpts, help and notes.
void terminal_diagnostic(struct terminal *terminal, const struct diagnostic *diagnostic);
// "heddle: error: ...", with its help.
void terminal_error(struct terminal *terminal, const struct error *error);
// "heddle: note: ...", unless quiet.
PRINTF_LIKE(2) void terminal_note(struct terminal *terminal, const char *format, ...);

// Redraws one line of progress, on an interactive terminal only. Any other output erases it.
PRINTF_LIKE(2) void terminal_status(struct terminal *terminal, const char *format, ...);
void terminal_clear_status(struct terminal *terminal);
