// A program's profile, as CUDA processes send it and as the command gathers it.
//
// Each launch and copy is sent as it ends, so a crash loses nothing and a CUDA process keeps
// nothing.
#pragma once

#include "profile/counters.h"
#include "protocol/record.h"
#include "support/map.h"

enum copy_direction { COPY_TO_DEVICE, COPY_TO_HOST, COPY_ON_DEVICE, COPY_DIRECTION_COUNT };

struct copy_counts {
    uint64_t count, bytes;
    uint64_t pinned; // how many of them began or ended in pinned memory
};

// A zeroed one is empty.
struct program_profile {
    struct arena arena;
    LIST_OF(struct launch_profile *) launches; // one for each kernel and shape, as first seen
    struct map by_shape;
    uint64_t profiled, passed_over; // launches; the second were not selected
    struct copy_counts copies[COPY_DIRECTION_COUNT];
};

void records_write_launch(struct text *line, const struct launch_profile *profile);
void records_write_passed_over(struct text *line);
void records_write_copy(struct text *line, enum copy_direction direction, uint64_t bytes,
                        bool pinned);

// Ignores records of any other type.
void program_profile_add(struct program_profile *program, const struct record *record);
