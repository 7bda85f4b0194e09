// Ranks advice, and gives that on the program as a whole.
#include "profile/advice.h"

#include "support/file.h"
#include "support/units.h"

#include <string.h>

struct advice_list advise(struct arena *arena, const struct assessment *assessment) {
    struct advice_list list = {0};
    if (assessment->cost <= 0) return list;
    advise_on_lines(arena, assessment, &list);
    advise_on_shape(arena, assessment, &list);
    advise_on_reuse(arena, assessment, &list);
    // An insertion sort keeps equal gains in the order of their lines.
    for (size_t i = 1; i < list.count; i++) {
        struct advice moved = list.items[i];
        size_t place = i;
        for (; place && list.items[place - 1].gain < moved.gain; place--)
            list.items[place] = list.items[place - 1];
        list.items[place] = moved;
    }
    return list;
}

const char *advice_place(struct arena *arena, const struct launch_profile *profile,
                         const struct line_profile *line) {
    if (!*line->file) return arena_format(arena, "PTX line %u", line->line);
    FOR_EACH_ITEM (other, &profile->lines)
        if (*other->file && strcmp(other->file, line->file) != 0)
            return arena_format(arena, "%s:%u", path_name(line->file), line->line);
    return arena_format(arena, "line %u", line->line);
}

bool advise_on_copies(struct arena *arena, const struct program_profile *program,
                      const struct balance *balance, struct advice *advice) {
    if (!balance->copies_dominate) return false;
    uint64_t bytes = program->copies[COPY_TO_DEVICE].bytes + program->copies[COPY_TO_HOST].bytes;
    double ratio = balance->transfer_seconds / balance->kernel_seconds;
    *advice = (struct advice){
        .kind = "copies",
        .gain = 1 + ratio,
        .message = arena_format(arena,
                                "the work is too small to pay for its copies: moving %s would take "
                                "about %.0f times as long as the kernels",
                                units_bytes((double)bytes).text, ratio),
        .help = "keep the data on the device for more launches, or do this step on the CPU",
    };
    return true;
}
