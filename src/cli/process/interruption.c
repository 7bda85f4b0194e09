#include "cli/process/interruption.h"

#include "cli/process/tree.h"

#include <unistd.h>

#define END_OF_WATCH SIGRTMIN

enum { KILL_AGAIN_NS = 20000000 };

static void *watch(void *argument) {
    const struct interruption *interruption = argument;
    int number;
    sigwait(&interruption->awaited, &number);
    if (number == END_OF_WATCH) return NULL;
    // Again and again, for the command may be about to start another helper.
    do process_tree_signal_all(SIGTERM);
    while (sigtimedwait(&interruption->awaited, NULL,
                        &(struct timespec){.tv_nsec = KILL_AGAIN_NS}) != END_OF_WATCH);
    kill(getpid(), number);
    return NULL;
}

void interruption_defer(struct interruption *interruption) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&interruption->awaited);
    sigaddset(&interruption->awaited, END_OF_WATCH);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction action;
        sigaction(fatal[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&interruption->awaited, fatal[i]);
    }
    pthread_sigmask(SIG_BLOCK, &interruption->awaited, &interruption->blocked_before);
    interruption->watch_failure = pthread_create(&interruption->watcher, NULL, watch, interruption);
}

void interruption_allow(struct interruption *interruption) {
    if (!interruption->watch_failure) {
        pthread_kill(interruption->watcher, END_OF_WATCH);
        pthread_join(interruption->watcher, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &interruption->blocked_before, NULL);
}
