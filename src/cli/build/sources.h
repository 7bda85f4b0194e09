// The user's sources, the headers of theirs that those include, and the macros of -D.
#pragma once

#include "cli/build/directives.h"
#include "cli/command.h"
#include "support/map.h"

struct user_file {
    const char *path; // absolute
    struct text_span text;
    size_t index;
    LIST_OF(struct directive) directives;
    struct user_file **included; // by directive: the user's header that it includes, or null
};

struct sources {
    struct arena *arena;
    struct words include_folders; // absolute
    struct words defines;         // the last for each name
    LIST_OF(struct user_file *) files;
    size_t named_count; // the first files are those that the user named; the rest are headers
    struct map files_by_identity;
};

bool sources_read(struct sources *sources, struct arena *arena, const struct options *options,
                  const struct words *more_defines, struct error *error);

// Whether any code names the macro, other than to define it.
bool sources_use(const struct sources *sources, const char *macro);

// The -D for this macro, or null.
const char **sources_find_define(const struct sources *sources, struct text_span name);
// Whether a directive is `#ifndef NAME`, straight before `#define NAME`.
bool user_file_is_guard(const struct user_file *file, size_t index);
