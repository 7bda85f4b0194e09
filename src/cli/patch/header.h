// The generated header that holds rewritten kernels, and the launches that go through it.
#pragma once

#include "cli/patch/edits.h"

struct tuned_site {
    struct launch_site site;
    LIST_OF(const struct conclusion *) conclusions; // each has an offer
};

struct tuned_sites {
    struct tuned_site *items;
    size_t count, capacity;
};

// Call it last: the header notes what the sources will hold.
bool header_add(struct draft *draft, const struct tuned_sites *sites, uint32_t architecture,
                struct error *error);
