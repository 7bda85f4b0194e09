// Findings that the user has chosen to ignore. A line of the file is KIND or KIND:PATTERN, where
// the pattern is a glob for a kernel's name, a file, or FILE:LINE.
#pragma once

#include "protocol/diagnostic.h"
#include "support/list.h"

struct suppression {
    const char *kind, *pattern;
    uint32_t line;
    bool used;
};

// Zeroed, it suppresses nothing.
struct suppressions {
    const char *path;
    LIST_OF(struct suppression) rules;
};

bool suppressions_read(struct arena *arena, const char *path, struct suppressions *suppressions,
                       struct error *error);
// Also marks the rules that match as used.
bool suppressions_match(struct suppressions *suppressions, const struct diagnostic *diagnostic);
