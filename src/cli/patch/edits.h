// Finds a launch and its kernel in the source, and makes the changes that have a short spelling.
#pragma once

#include "cli/patch/draft.h"
#include "report/tune/conclusion.h"

// kernel<<<grid, block, ...>>>, as places in the file's `code`.
struct launch_site {
    struct draft_file *file;
    const char *kernel, *opening;  // the latter is the <<<
    const char *comma, *block_end; // after the grid, and after the block
    const char *closing;           // the >>>
};

bool site_find(const struct draft *draft, const struct location *place, struct launch_site *site);
// As written, on one line.
const char *site_text(const struct draft *draft, const char *start, const char *end);

// Each changes nothing and returns false if it cannot be spelled.
bool edit_shape(struct draft *draft, const struct launch_site *site,
                const struct conclusion *conclusion);
// The shape, and the kernel's own definition. That takes rewrites that assume nothing of the sizes.
bool edit_kernel(struct draft *draft, const struct launch_site *site,
                 const struct conclusion *conclusion);
// Gives a swept macro its best value.
bool edit_define(struct draft *draft, const struct define *define);
