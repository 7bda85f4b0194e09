// The HTML report of `heddle run`: how the program ended, and what Heddle said.
#pragma once

#include "protocol/diagnostic.h"
#include "support/error.h"

struct run_summary {
    const char *subject, *device_title;
    int status;
    double seconds;
    const struct diagnostic *messages;
    size_t message_count;
};

bool run_page_save(const struct run_summary *run, const char *path, struct error *error);
