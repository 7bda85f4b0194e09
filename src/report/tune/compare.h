// The reports of `heddle compare`.
#pragma once

#include "report/terminal.h"
#include "report/tune/trial.h"

void compare_print(struct terminal *terminal, const struct trials *trials);
json_t *compare_describe(const struct trials *trials);
bool compare_save_page(const struct trials *trials, const char *path, struct error *error);

// What the three share.
struct compare_row {
    const struct trial *trial;
    bool timed; // otherwise the times mean nothing
    double cpu_us, copy_in_us, kernel_us, copy_out_us, gpu_us;
    double size; // the swept value if there is one and it is a number, otherwise the CPU's time
};

struct comparison {
    LIST_OF(struct compare_row) rows; // in the order given
    bool by_value;                    // what `size` is
    // The smallest sizes from which the GPU wins at every size; null if it loses at the largest.
    const struct compare_row *wins_with_copies, *wins_without_copies;
};

struct comparison comparison_of(struct arena *arena, const struct trials *trials);
// The row's outcome, as a phrase.
const char *compare_row_verdict(struct arena *arena, const struct compare_row *row);
// A sentence on where the GPU starts to win. Null if no row was timed.
const char *comparison_conclusion(struct arena *arena, const struct comparison *comparison,
                                  bool with_copies);
