// heddle tune: the fastest grid and block for each launch.
#include "report/tune/tune.h"
#include "cli/commands/trials.h"
#include "cli/patch/patch.h"

static int tune(struct invocation *invocation) {
    struct trial_runner runner;
    const char *patch = ((const struct trial_options *)invocation->own)->patch;
    if (patch && !invocation->options.sources.count)
        return command_misused(invocation,
                               "--patch changes the program's source, so name its source files");
    int status = command_check_report_path(invocation, patch);
    if (status || (status = trials_begin(&runner, invocation))) return status;
    FOR_EACH_ITEM (trial, &runner.trials)
        if (!runner.stopped) trials_run(&runner, trial, TASK_SEARCH);
    tune_print(&invocation->log, &runner.trials);
    if (patch && !runner.stopped && !runner.failed) runner.failed = !patch_write(&runner, patch);
    return trials_end(&runner, tune_describe, tune_save_page);
}

static const struct command_option options[] = {
    TRIAL_OPTIONS,
    TRIAL_OPTION("--budget", "SECONDS", "the time for all searches together; 60 by default",
                 OPTION_SECONDS, budget),
    TRIAL_OPTION("--rewrite", NULL,
                 "also try rewritten kernels, such as with more work for each thread", OPTION_FLAG,
                 rewrite),
    TRIAL_OPTION("--patch", "FILE", "write the changes as a diff for git apply", OPTION_TEXT,
                 patch),
    {0},
};

const struct command tune_command = {
    .name = "tune",
    .operands = "TARGET [-- ARGS]",
    .summary = "find each launch's fastest grid and block",
    .description = "Replays each launch in the other shapes that provably mean the same, checks\n"
                   "their results, and lets the program go on. Without a GPU, a cost model ranks\n"
                   "the same shapes. A kernel that is tied to its shape is tuned with --sweep.\n"
                   "\n"
                   "  heddle tune ./a.out\n"
                   "  heddle tune blur.cu --rewrite --patch faster.diff\n"
                   "  heddle tune transpose.cu --estimate --device a100 --html shapes.html\n"
                   "  heddle tune tiled.cu --sweep TILE=8,16,32\n",
    .takes = TAKES_PROGRAM | TAKES_SELECTION | TAKES_HTML,
    .options = options,
    .own_size = sizeof(struct trial_options),
    .own_defaults = &(struct trial_options){.budget = 60},
    .run = tune,
};
