// heddle compare: the kernels' time on the CPU beside the GPU's, copies included.
#include "report/tune/compare.h"
#include "cli/commands/trials.h"

static int compare(struct invocation *invocation) {
    struct trial_runner runner;
    int status = trials_begin(&runner, invocation);
    if (status) return status;
    FOR_EACH_ITEM (trial, &runner.trials) {
        if (runner.stopped) break;
        trials_run(&runner, trial, TASK_TIME_GPU);
        if (trial->status == TRIAL_OK) trials_run(&runner, trial, TASK_TIME_CPU);
    }
    compare_print(&invocation->log, &runner.trials);
    return trials_end(&runner, compare_describe, compare_save_page);
}

static const struct command_option options[] = {TRIAL_OPTIONS, {0}};

const struct command compare_command = {
    .name = "compare",
    .operands = "TARGET [-- ARGS]",
    .summary = "time a program on the CPU and on the GPU, copies included",
    .description = "Shows the time of the program's kernels on the CPU beside the GPU's copy in,\n"
                   "kernels and copy out, and names the size from which the GPU wins. Without a\n"
                   "GPU, that side is estimated.\n"
                   "\n"
                   "  heddle compare add.cu --sweep N=256,1024,1048576,67108864\n",
    .takes = TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML,
    .options = options,
    .own_size = sizeof(struct trial_options),
    .own_defaults = &(struct trial_options){.budget = 60},
    .run = compare,
};
