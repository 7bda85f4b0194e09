// Parses a command's words against its tables of options. Nothing here touches a file.
#pragma once

#include "cli/command.h"

// One option that a command takes. A common one has its value in `struct options`.
struct taken_option {
    const struct command_option *option;
    bool common;
};

struct taken_options {
    LIST_OF(struct taken_option) list;
};

// The command's own first, then the common ones.
struct taken_options options_taken_by(struct arena *arena, const struct command *command);

// Fills the invocation's `options` and `own` from the words after the command's name.
bool options_parse(struct invocation *invocation, const char *const *words, struct error *error);

// Whether the word ends as the name of a file that Heddle builds.
bool options_name_source(const char *word);
