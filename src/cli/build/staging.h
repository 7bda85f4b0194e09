// The private copies of the user's sources that nvcc builds.
//
// nvcc hands its arguments to a shell, so it is given only copies with plain names. A copy keeps
// the original's name and line numbers through #line, and has the macros of -D in place of the
// file's own definitions. Headers are copied only when one of them holds such a definition,
// or has a name that nvcc cannot carry.
#pragma once

#include "cli/build/sources.h"

// Writes the copies into `folder`, and appends their names and any -D to nvcc's arguments.
bool staging_write(const struct sources *sources, const char *folder, struct words *arguments,
                   struct error *error);

// nvcc's messages, speaking of the user's files rather than the copies in `folder`.
const char *staging_restore_names(const struct sources *sources, const char *folder,
                                  const char *messages);

// Whether a shell, and nvcc's splitting at commas, would leave the word alone.
bool is_plain_word(const char *word);
