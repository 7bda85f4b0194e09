#include "cli/build/staging.h"

#include "report/source.h"
#include "support/disguise.h"
#include "support/file.h"

#include <ctype.h>
#include <string.h>

bool is_plain_word(const char *word) {
    for (; *word; word++)
        if (!isalnum((unsigned char)*word) && !strchr("_-+=./:", *word)) return false;
    return true;
}

// The -D that takes this directive's place, or null.
static const char *override_of(const struct sources *sources, const struct directive *directive) {
    if (!span_is(directive->keyword, "define")) return NULL;
    const char **define = sources_find_define(sources, directive->operand);
    return define ? *define : NULL;
}

// With a null `define`, whether any -D is overriding there.
static bool overrides_from(const struct sources *sources, size_t first_file, const char *define) {
    for (size_t i = first_file; i < sources->files.count; i++)
        FOR_EACH_ITEM (directive, &sources->files.items[i]->directives) {
            const char *found = override_of(sources, directive);
            if (found && (!define || found == define)) return true;
        }
    return false;
}

// A macro such as N must not be defined any earlier than the source defines it, for it would
// damage the headers above. That is safe if the definition is sure to be reached: it is outside any
// #if but its own `#ifndef N`, and no earlier directive speaks of it.
static bool surely_defines(const struct sources *sources, const struct user_file *file,
                           const char *define, int nesting) {
    int depth = 0;
    for (size_t i = 0; i < file->directives.count; i++) {
        const struct directive *directive = &file->directives.items[i];
        if (depth == 0 && override_of(sources, directive) == define) return true;
        if (depth == 0 && user_file_is_guard(file, i)) continue;
        if (span_count_word(directive->whole, span_of_identifier(define))) return false;
        if (depth == 0 && file->included[i] && nesting < 2 &&
            surely_defines(sources, file->included[i], define, nesting + 1))
            return true;
        if (strncmp(directive->keyword.start, "if", 2) == 0) depth++;
        if (depth > 0 && span_is(directive->keyword, "endif")) depth--;
    }
    return false;
}

static void add_definition(struct text *copy, const char *define) {
    const char *equals = strchr(define, '=');
    text_format(copy, "#define %.*s %s", (int)strcspn(define, "="), define,
                equals ? equals + 1 : "1");
}

static void add_line_endings(struct text *copy, struct text_span replaced) {
    for (const char *at = replaced.start; at < replaced.end; at++)
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) text_add(copy, " \n");
    text_add(copy, " ");
}

static void add_line_marker(struct text *copy, const char *path) {
    text_add(copy, "#line 1 \"");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_format(copy, *at < ' ' || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
    text_add(copy, "\"\n");
}

struct staging {
    const struct sources *sources;
    const char *folder;
    bool copies_headers;
};

// nvcc knows suffixes in lower case only. By custom, .C is C++.
static const char *copy_path(const struct staging *staging, const struct user_file *file) {
    const char *suffix = strrchr(path_name(file->path), '.');
    if (!suffix || !is_plain_word(suffix)) suffix = "";
    char *path = arena_format(staging->sources->arena, "%s/copy%zu%s", staging->folder, file->index,
                              strcmp(suffix, ".C") == 0 ? ".cpp" : suffix);
    for (char *at = strrchr(path, '/'); *at; at++) *at = (char)tolower((unsigned char)*at);
    return path;
}

// The header's path as an #include can spell it, or null to leave the search to the compiler.
static const char *include_operand(const struct staging *staging, const struct user_file *header) {
    const char *path = staging->copies_headers ? copy_path(staging, header) : header->path;
    return strpbrk(path, "\"\r\n") ? NULL : arena_format(staging->sources->arena, "\"%s\"", path);
}

static void add_body(struct text *copy, const struct staging *staging,
                     const struct user_file *file) {
    add_line_marker(copy, source_disguise_path(staging->sources->arena, file->path));
    const char *copied = file->text.start;
    for (size_t i = 0; i < file->directives.count; i++) {
        const struct directive *directive = &file->directives.items[i];
        const char *define = override_of(staging->sources, directive);
        const char *operand =
            file->included[i] && (staging->copies_headers || *directive->operand.start == '"')
                ? include_operand(staging, file->included[i])
                : NULL;
        if (!define && !operand) continue;
        text_append(copy, copied, (size_t)(directive->whole.start - copied));
        if (define)
            add_definition(copy, define);
        else
            text_format(copy, "#include %s", operand);
        add_line_endings(copy, directive->whole);
        copied = directive->whole.end;
    }
    text_append(copy, copied, (size_t)(file->text.end - copied));
}

static bool goes_to_nvcc(const struct sources *sources, const char *define) {
    return is_plain_word(define) && !overrides_from(sources, 0, define);
}

static bool write_copy(const struct staging *staging, const struct user_file *file,
                       struct error *error) {
    const struct sources *sources = staging->sources;
    struct text copy = {0};
    FOR_EACH_ITEM (define, &sources->defines) {
        if (file->index >= sources->named_count || goes_to_nvcc(sources, *define) ||
            surely_defines(sources, file, *define, 0))
            continue;
        add_definition(&copy, *define);
        text_add(&copy, "\n");
    }
    add_body(&copy, staging, file);
    bool written = file_replace(copy_path(staging, file), copy.bytes, copy.length, error);
    text_release(&copy);
    return written;
}

static bool must_copy_headers(const struct sources *sources) {
    for (size_t i = sources->named_count; i < sources->files.count; i++) {
        const char *path = sources->files.items[i]->path;
        if (strcmp(path, source_disguise_path(sources->arena, path)) != 0) return true;
    }
    return overrides_from(sources, sources->named_count, NULL);
}

bool staging_write(const struct sources *sources, const char *folder, struct words *arguments,
                   struct error *error) {
    struct arena *arena = sources->arena;
    struct staging staging = {sources, folder, must_copy_headers(sources)};
    FOR_EACH_ITEM (define, &sources->defines)
        if (goes_to_nvcc(sources, *define))
            words_add(arena, arguments, arena_format(arena, "-D%s", *define));
    FOR_EACH_ITEM (file, &sources->files) {
        bool is_named = (*file)->index < sources->named_count;
        if ((is_named || staging.copies_headers) && !write_copy(&staging, *file, error))
            return false;
        if (is_named) words_add(arena, arguments, copy_path(&staging, *file));
    }
    return true;
}

const char *staging_restore_names(const struct sources *sources, const char *folder,
                                  const char *messages) {
    struct staging staging = {.sources = sources, .folder = folder};
    char *restored = arena_format(sources->arena, "%s", messages);
    source_reveal_paths(restored);
    for (size_t i = 0; i < sources->named_count; i++) {
        const struct user_file *file = sources->files.items[i];
        const char *copy = copy_path(&staging, file);
        for (const char *at; (at = strstr(restored, copy));)
            restored = arena_format(sources->arena, "%.*s%s%s", (int)(at - restored), restored,
                                    file->path, at + strlen(copy));
    }
    return restored;
}
