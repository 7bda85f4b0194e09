// The edits that tune offers, and where compare says that the GPU starts to win.
#include "report/tune/compare.h"
#include "report/tune/edit.h"
#include "unit.h"

static const struct launch_shape wide = {{40, 1, 1}, {256, 1, 1}},
                                 narrow = {{80, 1, 1}, {128, 1, 1}};
static const struct launch_shape square = {{4, 4, 1}, {16, 16, 1}}, row = {{1, 64, 1}, {64, 1, 1}};

// The launch ends on the second line.
static void assert_edit(const char *first, const char *second, const struct launch_shape *from,
                        const struct launch_shape *to, const char *expected, bool any_size) {
    struct arena arena = {0};
    struct source_file file = {{(const char *[]){first, second}, 2, 2}};
    struct launch_edit edit = launch_edit_of(&arena, &file, 2, from, to, true);
    assert_string_equal(edit.new_text, expected);
    assert_int_equal(edit.any_size, any_size);
    arena_release(&arena);
}

static void keeps_a_grid_that_rounds_up(void **state) {
    (void)state;
    assert_edit("", "k<<<(n + 255) / 256, 256, 0, s>>>(a);", &wide, &narrow,
                "k<<<(n + 127) / 128, 128, 0, s>>>(a);", true);
    assert_edit("int blocks = (n + T - 1) / T;", "k<float><<<blocks, T>>>(T2);", &wide, &narrow,
                "k<float><<<(n + 128 - 1) / 128, 128>>>(T2);", true);
    assert_edit("dim3 b(16, 16), g((w + b.x - 1) / b.x, (h + b.y - 1) / b.y);", "k<<<g, b>>>();",
                &square, &row, "k<<<dim3((w + 64 - 1) / 64, (h)), 64>>>();", true);
    assert_edit("k<<<(n + T - 1) / T, T>>>(a,", "b);", &wide, &narrow,
                "k<<<(n + 128 - 1) / 128, 128>>>(a,", true);
}

static void gives_numbers_for_any_other_grid(void **state) {
    (void)state;
    assert_edit("", "k<<<n / 256, 256>>>();", &wide, &narrow, "k<<<80, 128>>>();", false);
    assert_edit("blocks = (n + T - 1) / T; blocks *= 2;", "k<<<blocks, T>>>();", &wide, &narrow,
                "k<<<80, 128>>>();", false);
    assert_edit("", "k<<<min(9, (n + T - 1) / T), T>>>();", &wide, &narrow, "k<<<80, 128>>>();",
                false);
    assert_edit("", "k<<<dim3(4, 4), dim3(16, 16)>>>();", &square, &row,
                "k<<<dim3(1, 64), 64>>>();", false);
    assert_edit("k<<<1, 1>>>();", "LAUNCH(k);", &wide, &narrow, "<<<80, 128>>>", false);
    assert_edit("", "k<<<grid,", &wide, &narrow, "<<<80, 128>>>", false);
}

static void add_row(struct arena *arena, struct trials *trials, const char *size,
                    enum trial_status status, double cpu_us, double kernel_us, double copy_us) {
    struct trial trial = {.status = status};
    struct tune_result result = {.count = 1};
    LIST_PUSH(arena, &trial.defines, (struct define){"N", size});
    LIST_PUSH(arena, &result.candidates,
              (struct candidate){.state = CANDIDATE_TIMED, .time_us = kernel_us});
    LIST_PUSH(arena, &trial.results.launches, result);
    trial.results.totals[TOTAL_CPU_US] = cpu_us;
    trial.results.totals[TOTAL_COPY_IN_US] = copy_us;
    LIST_PUSH(arena, trials, trial);
}

static void names_the_size_from_which_the_gpu_keeps_winning(void **state) {
    (void)state;
    struct arena arena = {0};
    struct trials trials = {0};
    add_row(&arena, &trials, "100000", TRIAL_OK, 900, 10, 400);
    add_row(&arena, &trials, "10", TRIAL_OK, 30, 3, 20); // a lucky win
    add_row(&arena, &trials, "100", TRIAL_OK, 2, 3, 20);
    add_row(&arena, &trials, "1000", TRIAL_OK, 10, 3, 20);
    add_row(&arena, &trials, "10000", TRIAL_REFUSED, 90, 0, 1);
    struct comparison comparison = comparison_of(&arena, &trials);
    assert_string_equal(comparison_conclusion(&arena, &comparison, true),
                        "with copies, the GPU wins from N=100000 on");
    assert_string_equal(comparison_conclusion(&arena, &comparison, false),
                        "without copies, the GPU wins from N=1000 on");

    add_row(&arena, &trials, "1000000", TRIAL_OK, 1000, 50, 4000);
    comparison = comparison_of(&arena, &trials);
    assert_string_equal(comparison_conclusion(&arena, &comparison, true),
                        "with copies, the CPU wins at the largest size timed");
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_a_grid_that_rounds_up),
        cmocka_unit_test(gives_numbers_for_any_other_grid),
        cmocka_unit_test(names_the_size_from_which_the_gpu_keeps_winning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
