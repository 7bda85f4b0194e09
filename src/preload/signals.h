// The signals on which a CUDA process has something to say before it ends.
#pragma once

#include "runtime/runtime.h"

// Takes only signals that still have their default action, and leaves their outcome as it was.
// A handler that the program installs later simply replaces Heddle's.
void signals_install(struct runtime *interrupted);
