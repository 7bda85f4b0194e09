// The commands, in the order of the help.
#include "cli/command.h"

const struct command *const commands[] = {
    &run_command,     &check_command, &trace_command,   &profile_command, &tune_command,
    &compare_command, &plan_command,  &devices_command, &doctor_command,  NULL,
};
