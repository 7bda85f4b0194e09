// compare's table and plot for a terminal.
#include "report/tune/compare.h"
#include "support/utf8.h"

#include <math.h>
#include <string.h>

enum { TIME_WIDTH = 10, PLOT_WIDTH = 56 };

static void print_time(struct terminal *terminal, double time_us) {
    struct quantity time = time_us > 0 ? units_microseconds(time_us) : (struct quantity){"none"};
    terminal_print(terminal, "%*s%s", utf8_padding(time.text, TIME_WIDTH), "", time.text);
}

static void print_table(struct terminal *terminal, struct arena *arena,
                        const struct comparison *comparison, int width) {
    terminal_styled(terminal, STYLE_DIM, "\n  %*s%10s%10s%10s%10s%10s   %s\n", width, "", "CPU",
                    "copy in", "kernels", "copy out", "GPU total", "faster");
    FOR_EACH_ITEM (row, &comparison->rows) {
        terminal_print(terminal, "  %-*s", width, trial_name(arena, row->trial));
        const double times[] = {row->cpu_us, row->copy_in_us, row->kernel_us, row->copy_out_us,
                                row->gpu_us};
        for (size_t i = 0; row->timed && i < COUNT_OF(times); i++) print_time(terminal, times[i]);
        terminal_styled(terminal, row->timed ? STYLE_PLAIN : STYLE_RED, "   %s\n",
                        compare_row_verdict(arena, row));
    }
}

// Whole powers of ten microseconds.
struct decades {
    double low, high;
};

static int column_of(struct decades decades, double time_us) {
    double fraction = (log10(fmax(time_us, 1e-3)) - decades.low) / (decades.high - decades.low);
    return (int)lround(fmin(fmax(fraction, 0), 1) * PLOT_WIDTH);
}

static void print_marks(struct terminal *terminal, struct decades decades,
                        const struct compare_row *row) {
    int cpu = column_of(decades, row->cpu_us), kernel = column_of(decades, row->kernel_us);
    int gpu = column_of(decades, row->gpu_us);
    for (int column = 0; column <= cpu || column <= gpu; column++) {
        bool on_gpu = column == gpu || column == kernel;
        if (column == cpu)
            terminal_styled(terminal, STYLE_YELLOW, on_gpu ? "=" : "C");
        else if (column >= kernel && column <= gpu)
            terminal_styled(terminal, STYLE_GREEN, column == gpu ? "G" : on_gpu ? "k" : "─");
        else
            terminal_styled(terminal, STYLE_DIM, "·");
    }
    terminal_print(terminal, "\n");
}

static void print_plot(struct terminal *terminal, struct arena *arena,
                       const struct comparison *comparison, int width) {
    struct decades decades = {INFINITY, -INFINITY};
    FOR_EACH_ITEM (row, &comparison->rows) {
        if (!row->timed) continue;
        decades.low = fmin(decades.low, floor(log10(fmax(fmin(row->cpu_us, row->kernel_us), 0.1))));
        decades.high = fmax(decades.high, floor(log10(fmax(row->cpu_us, row->gpu_us))) + 1);
    }
    if (!(decades.low < decades.high)) return;
    terminal_print(terminal, "\n");
    FOR_EACH_ITEM (row, &comparison->rows) {
        if (!row->timed) continue;
        terminal_print(terminal, "  %-*s  ", width, trial_name(arena, row->trial));
        print_marks(terminal, decades, row);
    }
    terminal_print(terminal, "  %*s  ", width, "");
    int written = 0;
    for (int power = (int)decades.low; power <= (int)decades.high; power++) {
        struct quantity label = units_microseconds(pow(10, power));
        int column = column_of(decades, pow(10, power));
        if (written > 0 && column <= written) continue;
        terminal_styled(terminal, STYLE_DIM, "%*s%s", column - written, "", label.text);
        written = column + TIME_WIDTH - utf8_padding(label.text, TIME_WIDTH);
    }
    terminal_styled(terminal, STYLE_DIM,
                    "\n  %*s  C: CPU   k: GPU, kernels only   G: GPU, with copies\n", width, "");
}

void compare_print(struct terminal *terminal, const struct trials *trials) {
    if (trials_are_blank(trials)) return;
    struct arena arena = {0};
    struct comparison comparison = comparison_of(&arena, trials);
    int width = 0;
    FOR_EACH_ITEM (trial, trials) width = (int)max_u64(width, strlen(trial_name(&arena, trial)));
    terminal_styled(terminal, STYLE_BOLD, "heddle compare: ");
    terminal_print(terminal, "the GPU's times are %s\n", trials_basis(&arena, trials));
    terminal_print(terminal,
                   "CPU is the same kernels run on this CPU by Heddle, compilation left out\n");
    print_table(terminal, &arena, &comparison, width);
    print_plot(terminal, &arena, &comparison, width);
    const char *with = comparison_conclusion(&arena, &comparison, true);
    if (with)
        terminal_styled(terminal, STYLE_BOLD, "\n%s\n%s\n", with,
                        comparison_conclusion(&arena, &comparison, false));
    arena_release(&arena);
}
