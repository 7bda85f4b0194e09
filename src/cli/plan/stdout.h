// `plan` and `devices` write their text to stdout, unless a report is sent there.
#pragma once

#include "cli/command.h"

#include <string.h>

static inline bool names_stdout(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

static inline bool report_takes_stdout(const struct invocation *invocation) {
    return names_stdout(invocation->options.json) || names_stdout(invocation->options.html);
}
