// Which lines of kernels ran, as an lcov tracefile.
#pragma once

#include "protocol/record.h"
#include "support/error.h"
#include "support/map.h"

// Zeroed, it is empty.
struct lcov {
    struct arena arena;
    struct map by_path;
    LIST_OF(struct lcov_file *) files;
    uint64_t launches;
};

void lcov_add(struct lcov *lcov, const struct record *launch);
bool lcov_save(const struct lcov *lcov, const char *path, struct error *error);
