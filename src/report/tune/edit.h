// The change to the user's source that gives a launch another shape.
#pragma once

#include "equivalence/equivalence.h"
#include "report/source.h"

struct launch_edit {
    uint32_t line;
    const char *old_text;      // null if the launch was not found in the source
    const char *new_text;      // the whole line, or failing that just <<<grid, block>>>
    const char *configuration; // "grid, block", if the launch was found
    bool any_size;             // the grid is still computed; otherwise it suits this size only
};

// `line` is where the launch is, give or take the lines of its statement. The file may be empty.
// `keeps_extent` says that the new grid covers the same indices as the old.
struct launch_edit launch_edit_of(struct arena *arena, const struct source_file *file,
                                  uint32_t line, const struct launch_shape *from,
                                  const struct launch_shape *to, bool keeps_extent);
