// Rewrites only the launch's own line, since other launches may share its variables. Where the grid
// is computed by rounding up, that computation moves into the line with the new block's lengths.
#include "report/tune/edit.h"

#include "support/text.h"
#include "support/units.h"

#include <ctype.h>
#include <string.h>

enum { LINES_OF_A_STATEMENT = 3, LINES_TO_A_DECLARATION = 40 };

static bool is_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

static char *trimmed(struct arena *arena, const char *start, const char *end) {
    start = skip_spaces(start);
    while (end > start && isspace((unsigned char)end[-1])) end--;
    return arena_string(arena, start, (size_t)(end - start));
}

// The first comma, semicolon or >>> outside brackets, or null.
static const char *expression_end(const char *text) {
    for (int depth = 0; *text && depth >= 0; text++) {
        if (depth == 0 && (*text == ',' || *text == ';' || strncmp(text, ">>>", 3) == 0))
            return text;
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    }
    return NULL;
}

static const char *find_word(const char *line, const char *from, const char *word) {
    for (const char *at = from; (at = strstr(at, word)); at++)
        if ((at == line || !is_word(*word) || (!is_word(at[-1]) && at[-1] != '.')) &&
            !is_word(at[strlen(word)]))
            return at;
    return NULL;
}

// What the nearest earlier mention of a variable sets it to. Null if that is no initialisation.
static const char *initial_value(struct arena *arena, const struct source_file *file, uint32_t line,
                                 const char *name) {
    for (uint32_t n = line - 1; n-- > 0 && n + LINES_TO_A_DECLARATION >= line;) {
        const char *text = file->lines.items[n];
        if (!find_word(text, text, name)) continue;
        for (uint32_t next = n + 1; next < n + LINES_OF_A_STATEMENT && next + 1 < line; next++)
            text = arena_format(arena, "%s %s", text, skip_spaces(file->lines.items[next]));
        const char *at = find_word(text, text, name), *rest = skip_spaces(at + strlen(name));
        const char *end = expression_end(rest), *before = trimmed(arena, text, at);
        if (strstr(before, "<<<")) continue;
        if (!end || !*before || strstr(before, "//") || strchr(before, ';')) return NULL;
        if (*rest == '=' && rest[1] != '=') return trimmed(arena, rest + 1, end);
        if (*rest != '(' || !strstr(before, "dim3")) return NULL;
        return arena_format(arena, "dim3%s", trimmed(arena, rest, end));
    }
    return NULL;
}

static const char *replace_word(struct arena *arena, const char *text, const char *word,
                                const char *replacement, unsigned *count) {
    struct text result = {0};
    const char *rest = text;
    for (const char *at; (at = find_word(text, rest, word)); rest = at + strlen(word), ++*count)
        text_format(&result, "%.*s%s", (int)(at - rest), rest, replacement);
    text = arena_format(arena, "%s%s", text_string(&result), rest);
    text_release(&result);
    return text;
}

// Null unless each length that changes appears just twice, as in (n + length - 1) / length, and
// nothing but dim3 is called: a function may cap the grid.
static const char *rounded_grid(struct arena *arena, const char *grid, const char *block,
                                const struct launch_shape *from, const struct launch_shape *to) {
    bool is_number = isdigit((unsigned char)*block);
    for (const char *bracket = grid; (bracket = strchr(bracket, '(')); bracket++)
        if (bracket > grid && is_word(bracket[-1]) && bracket[-1] != '3') return NULL;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (from->block[axis] == to->block[axis]) continue;
        const char *length = arena_format(arena, "%u", to->block[axis]);
        unsigned count = 0;
        grid = replace_word(arena, grid, arena_format(arena, "%s.%c", block, "xyz"[axis]), length,
                            &count);
        if (count == 0 && axis == 0) grid = replace_word(arena, grid, block, length, &count);
        if (count == 1 && is_number)
            grid = replace_word(arena, grid, arena_format(arena, "%u", from->block[0] - 1),
                                arena_format(arena, "%u", to->block[0] - 1), &count);
        if (count != 2 || !strchr(grid, '/') || strchr(grid, '?')) return NULL;
    }
    unsigned dropped = 0;
    grid = replace_word(arena, grid, " + 1 - 1) / 1", ")", &dropped);
    return grid;
}

static const char *literal(struct arena *arena, const uint32_t shape[3]) {
    return arena_format(arena, "%s", units_dim3(shape[0], shape[1], shape[2]).text);
}

static bool is_identifier(const char *text) {
    for (const char *c = text; *c; c++)
        if (!is_word(*c)) return false;
    return *text && !isdigit((unsigned char)*text);
}

// The line that opens the statement's only launch, or zero.
static uint32_t find_launch(const struct source_file *file, uint32_t line) {
    for (uint32_t n = line; n > 0 && n <= file->lines.count && n + LINES_OF_A_STATEMENT > line;
         n--) {
        const char *text = file->lines.items[n - 1], *opening = strstr(text, "<<<");
        if (n < line && strchr(text, ';')) return 0;
        if (opening) return strstr(opening + 3, "<<<") ? 0 : n;
    }
    return 0;
}

struct launch_edit launch_edit_of(struct arena *arena, const struct source_file *file,
                                  uint32_t line, const struct launch_shape *from,
                                  const struct launch_shape *to, bool keeps_extent) {
    const char *grid = literal(arena, to->grid), *block = literal(arena, to->block);
    struct launch_edit edit = {.line = line,
                               .new_text = arena_format(arena, "<<<%s, %s>>>", grid, block)};
    line = find_launch(file, line);
    if (line == 0) return edit;
    const char *text = file->lines.items[line - 1], *start = strstr(text, "<<<") + 3;
    const char *comma = expression_end(start);
    const char *end = comma && *comma == ',' ? expression_end(comma + 1) : NULL;
    if (!end) return edit;

    const char *old_grid = trimmed(arena, start, comma),
               *old_block = trimmed(arena, comma + 1, end);
    if (is_identifier(old_grid)) old_grid = initial_value(arena, file, line, old_grid);
    const char *computed = old_grid && *old_block && keeps_extent
                               ? rounded_grid(arena, old_grid, old_block, from, to)
                               : NULL;
    return (struct launch_edit){
        .line = line,
        .old_text = text,
        .new_text = arena_format(arena, "%.*s%s, %s%s", (int)(start - text), text,
                                 computed ? computed : grid, block, end),
        .configuration = arena_format(arena, "%s, %s", computed ? computed : grid, block),
        .any_size = computed != NULL,
    };
}
