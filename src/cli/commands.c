// The commands, in the order of the help.
#include "cli/command.h"

#pragma weak tune_command
#pragma weak compare_command

const struct command *const commands[] = {
    &run_command,  &check_command,   &profile_command, &tune_command, &compare_command,
    &plan_command, &devices_command, &doctor_command,  NULL,
};
