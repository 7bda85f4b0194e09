#include "cli/build/sources.h"

#include "report/source.h"
#include "support/file.h"
#include "support/utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { USER_FILE_MAX_BYTES = 512 << 20 };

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
        file = ARENA_NEW(arena, struct user_file, 1);
        *file = (struct user_file){.path = absolute_path(arena, path),
                                   .text = {text + utf8_mark_length(text), text + contents.length},
                                   .index = sources->files.count};
        struct text_span rest = file->text;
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
    struct text_span operand = directive->operand;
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

const char **sources_find_define(const struct sources *sources, struct text_span name) {
    FOR_EACH_ITEM (define, &sources->defines)
        if (span_length(span_of_identifier(*define)) == span_length(name) &&
            memcmp(*define, name.start, span_length(name)) == 0)
            return define;
    return NULL;
}

static void add_defines(struct sources *sources, const struct words *defines) {
    FOR_EACH_ITEM (define, defines) {
        const char **earlier = sources_find_define(sources, span_of_identifier(*define));
        if (earlier)
            *earlier = *define;
        else
            words_add(sources->arena, &sources->defines, *define);
    }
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
        if (!file || !source_check_encoding(*path, file->text.start, error)) return false;
    }
    for (size_t next = 0; next < sources->files.count; next++) {
        struct user_file *file = sources->files.items[next];
        for (size_t i = 0; i < file->directives.count; i++)
            file->included[i] = follow_include(sources, file, &file->directives.items[i]);
    }
    return true;
}

bool user_file_is_guard(const struct user_file *file, size_t index) {
    const struct directive *directive = &file->directives.items[index];
    return span_is(directive->keyword, "ifndef") && index + 1 < file->directives.count &&
           span_is(directive[1].keyword, "define") &&
           span_count_word(directive[1].operand, directive->operand);
}

bool sources_use(const struct sources *sources, const char *macro) {
    struct text_span name = span_of_identifier(macro);
    FOR_EACH_ITEM (file, &sources->files) {
        size_t uses = span_count_word((*file)->text, name);
        for (size_t i = 0; i < (*file)->directives.count; i++) {
            const struct directive *directive = &(*file)->directives.items[i];
            if (span_is(directive->keyword, "define") || span_is(directive->keyword, "undef") ||
                user_file_is_guard(*file, i))
                uses -= span_count_word(directive->operand, name);
        }
        if (uses) return true;
    }
    return false;
}
