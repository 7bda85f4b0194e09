// Help, the manual page and shell completion, all made from the commands' own tables.
#pragma once

#include "cli/command.h"

void help_overview(struct terminal *terminal);
void help_command(struct terminal *terminal, const struct command *command);
void help_manual_page(FILE *stream);
// False for a shell other than bash, zsh and fish.
bool help_completion(FILE *stream, const char *shell);
