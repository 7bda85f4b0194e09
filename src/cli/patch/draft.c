#include "cli/patch/draft.h"

#include "support/file.h"
#include "support/process.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static const char *end_of_literal(const char *at) {
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++) at += *at == '\\' && at[1];
    return at + (*at == quote);
}

static char *without_comments(struct arena *arena, const char *text) {
    char *code = arena_format(arena, "%s", text);
    for (const char *at = text, *end; *at; at = end) {
        const char *closing = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        bool is_literal =
            *at == '"' || (*at == '\'' && (at == text || !isdigit((unsigned char)at[-1])));
        end = closing                        ? closing + 2
              : at[0] == '/' && at[1] == '/' ? at + strcspn(at, "\n")
              : is_literal                   ? end_of_literal(at)
                                             : at;
        for (const char *blank = at; blank < end; blank++)
            code[blank - text] = *blank == '\n' ? '\n' : ' ';
        end += end == at;
    }
    return code;
}

bool draft_open(struct draft *draft, struct arena *arena, const struct options *options,
                const struct words *defines, struct error *error) {
    char *here = realpath(".", NULL);
    *draft = (struct draft){.arena = arena,
                            .here = arena_format(arena, "%s/", here && here[1] ? here : "")};
    free(here);
    if (!sources_read(&draft->sources, arena, options, defines, error)) return false;
    FOR_EACH_ITEM (source, &draft->sources.files) {
        struct text saved = {0};
        if (!file_read((*source)->path, SIZE_MAX, &saved, error)) return false;
        const char *text = arena_format(arena, "%s", text_string(&saved));
        struct draft_file file = {(*source)->path,
                                  *source,
                                  text,
                                  without_comments(arena, text),
                                  strstr(text, "\r\n") ? "\r\n" : "\n",
                                  {0}};
        LIST_PUSH(arena, &draft->files, arena_copy(arena, &file, 1, sizeof file));
        text_release(&saved);
    }
    return true;
}

const char *draft_name(const struct draft *draft, const struct draft_file *file) {
    return strncmp(file->path, draft->here, strlen(draft->here)) == 0
               ? file->path + strlen(draft->here)
               : NULL;
}

struct draft_file *draft_find(const struct draft *draft, const char *path) {
    struct draft_file *found = NULL;
    char *wanted = path ? realpath(path, NULL) : NULL;
    FOR_EACH_ITEM (file, &draft->files) {
        char *own = realpath((*file)->path, NULL);
        if (own && wanted && strcmp(own, wanted) == 0 && draft_name(draft, *file)) found = *file;
        free(own);
    }
    free(wanted);
    return found;
}

void draft_replace(struct draft *draft, struct draft_file *file, const char *start, const char *end,
                   const char *text) {
    struct text converted = {0};
    for (const char *at = text; *at; at++)
        text_add(&converted, *at == '\n' && (at == text || at[-1] != '\r') ? file->line_ending
                                                                           : (char[]){*at, '\0'});
    struct replacement added = {(size_t)(start - file->code), (size_t)(end - file->code),
                                arena_format(draft->arena, "%s", text_string(&converted))};
    text_release(&converted);
    LIST_PUSH(draft->arena, &file->replacements, added);
    struct replacement *at = &file->replacements.items[file->replacements.count - 1];
    for (; at > file->replacements.items && (at[-1].start > added.start || at[-1].end > added.end);
         at--)
        *at = at[-1];
    *at = added;
}

void draft_add(struct draft *draft, const char *path, const char *text) {
    struct draft_file file = {.path = path, .text = "", .line_ending = "\n"};
    file.code = file.text;
    LIST_PUSH(draft->arena, &draft->files, arena_copy(draft->arena, &file, 1, sizeof file));
    draft_replace(draft, draft->files.items[draft->files.count - 1], file.code, file.code, text);
}

char *draft_text(const struct draft *draft, const struct draft_file *file, size_t end) {
    struct text changed = {0};
    size_t copied = 0;
    end = min_u64(end, strlen(file->text));
    FOR_EACH_ITEM (replacement, &file->replacements) {
        if (replacement->end > end) break;
        text_format(&changed, "%.*s%s", (int)(replacement->start - copied), file->text + copied,
                    replacement->text);
        copied = replacement->end;
    }
    char *text = arena_format(draft->arena, "%s%.*s", text_string(&changed), (int)(end - copied),
                              file->text + copied);
    text_release(&changed);
    return text;
}

bool draft_changes_anything(const struct draft *draft) {
    FOR_EACH_ITEM (file, &draft->files)
        if ((*file)->replacements.count) return true;
    return false;
}

bool draft_write(const struct draft *draft, const char *folder, struct error *error) {
    FOR_EACH_ITEM (file, &draft->files) {
        const char *path = arena_format(draft->arena, "%s%s", folder, (*file)->path);
        const char *text = draft_text(draft, *file, SIZE_MAX);
        if (!folder_create(path_folder(draft->arena, path), error) ||
            !file_replace(path, text, strlen(text), error))
            return false;
    }
    return true;
}

bool draft_diff(const struct draft *draft, const char *folder, struct text *diff,
                struct error *error) {
    struct arena *arena = draft->arena;
    FOR_EACH_ITEM (item, &draft->files) {
        const struct draft_file *file = *item;
        if (!file->replacements.count) continue;
        // A tab ends a name that has spaces.
        const char *name = arena_format(arena, "%s%s", draft_name(draft, file),
                                        strchr(draft_name(draft, file), ' ') ? "\t" : "");
        const char *arguments[] = {"diff",
                                   "--unified",
                                   "--text",
                                   file->source ? arena_format(arena, "--label=a/%s", name)
                                                : "--label=/dev/null",
                                   arena_format(arena, "--label=b/%s", name),
                                   "--",
                                   file->source ? file->path : "/dev/null",
                                   arena_format(arena, "%s%s", folder, file->path),
                                   NULL};
        int status;
        if (!process_run(&(struct process){.arguments = arguments, .output = diff}, &status, error))
            return false;
        if (status > 1)
            return error_set(error, "diff could not compare %s with its patched copy", file->path);
    }
    return true;
}

const char *code_find_word(const char *code, const char *from, const char *word) {
    for (const char *at = from; (at = strstr(at, word)); at++)
        if ((at == code || !is_word(at[-1])) && !is_word(at[strlen(word)])) return at;
    return NULL;
}

const char *code_skip_brackets(const char *at) {
    int depth = 0;
    do {
        if (!*at) return NULL;
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at++;
    } while (depth > 0);
    return at;
}
