// Puts off a signal that would end the command until it has tidied up. The signal ends the
// command's helper programs at once, so that the wait is short.
#pragma once

#include <pthread.h>
#include <signal.h>

struct interruption {
    sigset_t awaited, blocked_before;
    pthread_t watcher;
    int watch_failure; // an errno
};

void interruption_defer(struct interruption *interruption);
// Does not return if a signal came meanwhile.
void interruption_allow(struct interruption *interruption);
