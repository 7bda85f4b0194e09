#include "code/strings.h"

#include <string.h>

enum {
    SHORTEST_FIRST_LINE = 4,
    CONVINCING_LENGTH = 40, // of the lines of a run: a shorter one may be chance
    MOST_MISSES = 3,        // in a row
};

struct match {
    struct line_origin first;
    size_t lines, length;
};

// Lines lose their indentation, and the semicolon that a framework adds to an expression.
struct split_text split_text(struct arena *arena, const char *path, const char *text) {
    struct split_text split = {.path = path};
    while (*text) {
        text += strspn(text, " \t");
        size_t whole = strcspn(text, "\r\n"), length = whole;
        while (length && strchr(" \t;", text[length - 1])) length--;
        words_add(arena, &split.lines, arena_string(arena, text, length));
        text += whole;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0';
    }
    return split;
}

static struct match follow(const struct split_text *source, size_t from,
                           const struct split_text *script, size_t at) {
    struct match match = {{script, (uint32_t)at + 1}, 0, 0};
    size_t room = min_u64(source->lines.count - from, script->lines.count - at);
    for (size_t i = 0, misses = 0; i < room && misses <= MOST_MISSES; i++) {
        const char *line = source->lines.items[from + i], *held = script->lines.items[at + i];
        if (!*line && !*held) continue;
        misses = *line && strstr(held, line) ? 0 : misses + 1;
        if (misses) continue;
        match.lines = i + 1;
        match.length += strlen(line);
    }
    return match;
}

static struct match best_match(const struct split_text *source, size_t from,
                               const struct split_text *scripts, size_t script_count) {
    struct match best = {0};
    const char *line = source->lines.items[from];
    if (strlen(line) < SHORTEST_FIRST_LINE) return best;
    for (const struct split_text *script = scripts; script < scripts + script_count; script++) {
        for (size_t at = 0; at < script->lines.count; at++) {
            if (!strstr(script->lines.items[at], line)) continue;
            struct match match = follow(source, from, script, at);
            if (match.length > best.length) best = match;
        }
    }
    return best;
}

struct line_origin *strings_find(struct arena *arena, const struct split_text *source,
                                 const struct split_text *scripts, size_t script_count) {
    struct line_origin *origins = ARENA_NEW(arena, struct line_origin, source->lines.count + 1);
    size_t length = 0;
    FOR_EACH_ITEM (line, &source->lines) length += strlen(*line);
    for (size_t from = 0; from < source->lines.count; from++) {
        struct match match = best_match(source, from, scripts, script_count);
        if (match.length < min_u64(CONVINCING_LENGTH, length / 2 + 1)) continue;
        for (size_t i = 0; i < match.lines; i++)
            origins[from + i] = (struct line_origin){match.first.script, match.first.line + i};
        from += match.lines - 1;
    }
    return origins;
}
