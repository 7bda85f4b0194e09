// The kinds of finding, for the checker and its reports alike.
#pragma once

enum finding_kind {
#define KIND(name, ...) FINDING_##name,
#include "check/findings/kinds.def"
    FINDING_KIND_COUNT
};

static const struct {
    const char *name, *summary;
} finding_kinds[] = {
#define KIND(name, spelling, summary) {spelling, summary},
#include "check/findings/kinds.def"
};
