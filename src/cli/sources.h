// The user's sources and headers, and the private copies of them that nvcc builds.
//
// nvcc hands its arguments to a shell, so it is given only copies with plain names. A copy keeps
// the original's name and line numbers through #line, and has the macros of -D in place of the
// file's own definitions. Headers are copied only when one of them holds such a definition,
// or has a name that nvcc cannot carry.
#pragma once

#include "cli/command.h"
#include "cli/directives.h"
#include "support/map.h"

struct user_file {
    const char *path; // absolute
    struct span text;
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

// Writes the copies into `folder`, and appends their names and any -D to nvcc's arguments.
bool sources_stage(const struct sources *sources, const char *folder, struct words *arguments,
                   struct error *error);

// nvcc's messages, speaking of the user's files rather than the copies in `folder`.
const char *sources_restore_names(const struct sources *sources, const char *folder,
                                  const char *messages);

// Whether a shell, and nvcc's splitting at commas, would leave the word alone.
bool is_plain_word(const char *word);
