// Stops launches from a signal handler, so that the user learns which kernel was running.
#include "runtime/runtime.h"

#include <signal.h>

// How long runtime_stop_kernel waits for a launch. The command asks twice as often.
enum { NEXT_LAUNCH_NS = 200000000 };

void runtime_tell_last_kernel(struct runtime *runtime) {
    const char *line = runtime->last_kernel;
    if (line) sink_send_ready(runtime->sink, line);
}

bool runtime_interrupt(struct runtime *runtime, int signal) {
    if (runtime_was_forked()) return false;
    // Set first, so that a launch which is just ending either sees it or is not counted below.
    if (signal != SIGKILL) runtime->interrupting_signal = signal;
    if (!runtime->launches_running) {
        runtime_tell_last_kernel(runtime);
        return false;
    }
    runtime->interrupting_signal = signal;
    workers_interrupt(runtime->workers);
    return true;
}

void runtime_stop_kernel(struct runtime *runtime) {
    runtime->stop_launches_until_ns = now_ns() + NEXT_LAUNCH_NS;
    runtime_interrupt(runtime, SIGKILL);
}
