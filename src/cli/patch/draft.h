// The user's files with changes, which are made to no file of theirs.
#pragma once

#include "cli/build/sources.h"

struct replacement {
    size_t start, end;
    const char *text;
};

struct draft_file {
    const char *path;               // absolute
    const struct user_file *source; // null for a new file
    const char *text;               // as saved
    const char *code;               // the same, with spaces for comments and literals
    const char *line_ending;
    LIST_OF(struct replacement) replacements;
};

struct draft {
    struct arena *arena;
    struct sources sources;
    LIST_OF(struct draft_file *) files; // those of `sources` in their order, then new ones
    const char *here;                   // the current folder
};

bool draft_open(struct draft *draft, struct arena *arena, const struct options *options,
                const struct words *defines, struct error *error);
// Null unless it is one of the sources, and under the current folder.
struct draft_file *draft_find(const struct draft *draft, const char *path);
// Its path from the current folder, or null if it is not under that.
const char *draft_name(const struct draft *draft, const struct draft_file *file);
// Replacements must not overlap. Line endings in `text` become the file's own.
void draft_replace(struct draft *draft, struct draft_file *file, const char *start, const char *end,
                   const char *text);
void draft_add(struct draft *draft, const char *path, const char *text);
// The file as changed, up to the byte at `end` of the old.
char *draft_text(const struct draft *draft, const struct draft_file *file, size_t end);
bool draft_changes_anything(const struct draft *draft);

// Writes every file under `folder`, each at its absolute path there.
bool draft_write(const struct draft *draft, const char *folder, struct error *error);
// After that, appends a unified diff.
bool draft_diff(const struct draft *draft, const char *folder, struct text *diff,
                struct error *error);

// ---- Reading `code`

// The next place where it stands as a whole identifier, or null.
const char *code_find_word(const char *code, const char *from, const char *word);
// Just past the bracket that closes the one at `at`, or null.
const char *code_skip_brackets(const char *at);
