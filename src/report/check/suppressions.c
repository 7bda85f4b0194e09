#include "report/check/suppressions.h"
#include "check/findings/kinds.h"
#include "report/source.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

static char *trimmed(struct arena *arena, const char *text, size_t length) {
    while (length && isspace((unsigned char)*text)) text++, length--;
    while (length && isspace((unsigned char)text[length - 1])) length--;
    return arena_string(arena, text, length);
}

static bool refuse_kind(const char *path, const struct suppression *rule, struct error *error) {
    struct text kinds = {0};
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
        text_format(&kinds, "%s, ", finding_kinds[kind].name);
    error_set(error, "%s:%u: '%s' is not a kind of finding", path, rule->line, rule->kind);
    error_help(error, "write KIND or KIND:PATTERN, where KIND is %sor *", text_string(&kinds));
    text_release(&kinds);
    return false;
}

static bool names_a_kind(const char *glob) {
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (fnmatch(glob, finding_kinds[kind].name, 0) == 0) return true;
    return false;
}

bool suppressions_read(struct arena *arena, const char *path, struct suppressions *suppressions,
                       struct error *error) {
    struct source_file file;
    if (!source_read_any(arena, path, &file, error)) return false;
    suppressions->path = path;
    for (uint32_t i = 0; i < file.lines.count; i++) {
        const char *line = trimmed(arena, file.lines.items[i], strcspn(file.lines.items[i], "#"));
        if (!*line) continue;
        const char *colon = line + strcspn(line, ":");
        struct suppression rule = {
            .kind = trimmed(arena, line, (size_t)(colon - line)),
            .pattern = *colon ? trimmed(arena, colon + 1, strlen(colon + 1)) : "*",
            .line = i + 1,
        };
        if (!names_a_kind(rule.kind)) return refuse_kind(path, &rule, error);
        LIST_PUSH(arena, &suppressions->rules, rule);
    }
    return true;
}

// The whole name, or what follows any separator in it.
static bool matches_tail(const char *pattern, const char *name, const char *separator) {
    for (const char *tail = name; fnmatch(pattern, tail, 0) != 0; tail += strlen(separator)) {
        tail = strstr(tail, separator);
        if (!tail) return false;
    }
    return true;
}

static bool matches(const char *pattern, const struct diagnostic *diagnostic) {
    struct arena arena = {0};
    const char *kernel = diagnostic->kernel ? diagnostic->kernel : "";
    bool found = matches_tail(pattern, kernel, "::") ||
                 matches_tail(pattern, arena_string(&arena, kernel, strcspn(kernel, "<")), "::");
    // A race has two sides. The further locations only say where memory was made and so on.
    size_t sides = strstr(diagnostic->kind, "-race") ? 2 : 1;
    for (const struct location *at = diagnostic->locations; at < diagnostic->locations + sides;
         at++)
        found |= at->file &&
                 (matches_tail(pattern, at->file, "/") ||
                  matches_tail(pattern, arena_format(&arena, "%s:%u", at->file, at->line), "/"));
    arena_release(&arena);
    return found;
}

bool suppressions_match(struct suppressions *suppressions, const struct diagnostic *diagnostic) {
    bool suppressed = false;
    FOR_EACH_ITEM (rule, &suppressions->rules)
        if (fnmatch(rule->kind, diagnostic->kind, 0) == 0 && matches(rule->pattern, diagnostic))
            suppressed = rule->used = true;
    return suppressed;
}
