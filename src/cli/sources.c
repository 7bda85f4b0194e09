#include "cli/sources.h"

#include "report/source.h"
#include "support/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { USER_FILE_MAX_BYTES = 512 << 20 };

bool is_plain_word(const char *word) {
    for (; *word; word++)
        if (!isalnum((unsigned char)*word) && !strchr("_-+=./:", *word)) return false;
    return true;
}

// The folder is resolved but the name is kept: a linked file's headers lie beside the link.
static const char *absolute_path(struct arena *arena, const char *path) {
    char folder[PATH_MAX];
    if (!realpath(path_folder(arena, path), folder)) return path;
    return arena_format(arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path_name(path));
}

static struct user_file *load_file(struct sources *sources, const char *path, struct error *error) {
    struct arena *arena = sources->arena;
    struct text contents = {0};
    struct user_file *file = NULL;
    if (file_read(path, USER_FILE_MAX_BYTES, &contents, error)) {
        const char *text = arena_string(arena, contents.bytes, contents.length);
        size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        file = ARENA_NEW(arena, struct user_file, 1);
        *file = (struct user_file){.path = absolute_path(arena, path),
                                   .text = {text + mark, text + contents.length},
                                   .index = sources->files.count};
        struct span rest = file->text;
        for (struct directive directive; directive_next(&rest, &directive);)
            LIST_PUSH(arena, &file->directives, directive);
        file->included = ARENA_NEW(arena, struct user_file *, file->directives.count + 1);
        LIST_PUSH(arena, &sources->files, file);
    }
    text_release(&contents);
    return file;
}

static struct user_file *load_header(struct sources *sources, const char *folder,
                                     const char *name) {
    const char *path = *name == '/' ? name : arena_format(sources->arena, "%s/%s", folder, name);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    uint64_t identity[] = {status.st_dev, status.st_ino};
    void **slot = map_slot(sources->arena, &sources->files_by_identity, identity, sizeof identity);
    struct error ignored; // nvcc will say so, if it matters
    if (!*slot) *slot = load_file(sources, path, &ignored);
    return *slot;
}

static struct user_file *follow_include(struct sources *sources, const struct user_file *from,
                                        const struct directive *directive) {
    struct span operand = directive->operand;
    if (!span_is(directive->keyword, "include") || span_length(operand) < 3 ||
        (*operand.start != '"' && *operand.start != '<'))
        return NULL;
    const char *name = arena_string(sources->arena, operand.start + 1, span_length(operand) - 2);
    struct user_file *header = NULL;
    if (*operand.start == '"')
        header = load_header(sources, path_folder(sources->arena, from->path), name);
    for (size_t i = 0; !header && i < sources->include_folders.count; i++)
        header = load_header(sources, sources->include_folders.items[i], name);
    return header;
}

static const char **find_define(const struct sources *sources, struct span name) {
    FOR_EACH_ITEM (define, &sources->defines)
        if (span_length(span_of_identifier(*define)) == span_length(name) &&
            memcmp(*define, name.start, span_length(name)) == 0)
            return define;
    return NULL;
}

static void add_defines(struct sources *sources, const struct words *defines) {
    FOR_EACH_ITEM (define, defines) {
        const char **earlier = find_define(sources, span_of_identifier(*define));
        if (earlier)
            *earlier = *define;
        else
            words_add(sources->arena, &sources->defines, *define);
    }
}

static bool check_encoding(const struct user_file *file, struct error *error) {
    const char *text = file->text.start;
    if (strncmp(text, "\xff\xfe", 2) != 0 && strncmp(text, "\xfe\xff", 2) != 0) return true;
    error_set(error, "%s is saved as UTF-16, which nvcc cannot read", file->path);
    return error_help(error, "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`");
}

bool sources_read(struct sources *sources, struct arena *arena, const struct options *options,
                  const struct words *more_defines, struct error *error) {
    *sources = (struct sources){.arena = arena, .named_count = options->sources.count};
    add_defines(sources, &options->defines);
    add_defines(sources, more_defines);
    char resolved[PATH_MAX];
    FOR_EACH_ITEM (folder, &options->includes)
        if (realpath(*folder, resolved))
            words_add(arena, &sources->include_folders, arena_format(arena, "%s", resolved));
    FOR_EACH_ITEM (path, &options->sources) {
        const struct user_file *file = load_file(sources, *path, error);
        if (!file || !check_encoding(file, error)) return false;
    }
    for (size_t next = 0; next < sources->files.count; next++) {
        struct user_file *file = sources->files.items[next];
        for (size_t i = 0; i < file->directives.count; i++)
            file->included[i] = follow_include(sources, file, &file->directives.items[i]);
    }
    return true;
}

// The -D that takes this directive's place, or null.
static const char *override_of(const struct sources *sources, const struct directive *directive) {
    if (!span_is(directive->keyword, "define")) return NULL;
    const char **define = find_define(sources, directive->operand);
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

// `#ifndef NAME`, straight before `#define NAME`.
static bool is_guard(const struct user_file *file, size_t index) {
    const struct directive *directive = &file->directives.items[index];
    return span_is(directive->keyword, "ifndef") && index + 1 < file->directives.count &&
           span_is(directive[1].keyword, "define") &&
           span_count_word(directive[1].operand, directive->operand);
}

bool sources_use(const struct sources *sources, const char *macro) {
    struct span name = span_of_identifier(macro);
    FOR_EACH_ITEM (file, &sources->files) {
        size_t uses = span_count_word((*file)->text, name);
        for (size_t i = 0; i < (*file)->directives.count; i++) {
            const struct directive *directive = &(*file)->directives.items[i];
            if (span_is(directive->keyword, "define") || span_is(directive->keyword, "undef") ||
                is_guard(*file, i))
                uses -= span_count_word(directive->operand, name);
        }
        if (uses) return true;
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
        if (depth == 0 && is_guard(file, i)) continue;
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

static void add_line_endings(struct text *copy, struct span replaced) {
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

bool sources_stage(const struct sources *sources, const char *folder, struct words *arguments,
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

const char *sources_restore_names(const struct sources *sources, const char *folder,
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
