// What to change in a kernel or its launch, in the program's own terms.
#pragma once

#include "profile/gain.h"

struct advice {
    const char *kind;                // such as "uncoalesced"
    const struct line_profile *line; // null for advice on the launch as a whole
    double gain;                     // how many times faster the model says it would become
    const char *message, *help;
};

struct advice_list {
    struct advice *items;
    size_t count, capacity;
};

// The greatest gain comes first. A good kernel gets none.
struct advice_list advise(struct arena *arena, const struct assessment *assessment);
// "line 14"; "tile.cuh:14" if the kernel spans files; "PTX line 80" without line information.
const char *advice_place(struct arena *arena, const struct launch_profile *profile,
                         const struct line_profile *line);

// How many blocks an SM should take, if it takes too few; otherwise zero.
uint32_t advice_fuller_blocks(const struct heddle_occupancy *occupancy);

// The parts of `advise`. Each adds to the list.
void advise_on_reuse(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list);
void advise_on_lines(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list);
void advise_on_shape(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list);

// False if the copies are no concern.
bool advise_on_copies(struct arena *arena, const struct program_profile *program,
                      const struct balance *balance, struct advice *advice);
