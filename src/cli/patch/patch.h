// --patch: turns what tuning found into a diff, once the patched program has been seen to agree.
#pragma once

#include "cli/commands/trials.h"

// Writes the file, which is empty if nothing is to change. False after saying why it could not.
bool patch_write(struct trial_runner *runner, const char *path);
