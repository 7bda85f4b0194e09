// The signals on which a guest has something to say before it ends.
#pragma once

#include "support/sink.h"

// Takes only signals that still have their default action, and leaves their outcome as it was.
// A handler that the program installs later simply replaces Heddle's.
void signals_install(struct sink *sink);
