// Receives the records of a session's processes, and hands each to whoever deals with it.
#pragma once

#include "cli/process/session.h"
#include "support/map.h"

#include <sys/types.h>

struct inbox {
    struct session *session;
    struct channel channel;
    LIST_OF(pid_t) cuda_processes; // the processes that have used CUDA
    struct sink *outer; // that of a heddle which is running this one, with the same command
    struct map printed; // a diagnostic's identity, to its place in session->diagnostics plus one
    bool interrupted;   // a process has said in which kernel it was stopped
    struct diagnostic last_kernel; // of one that was stopped outside any; may have no message
};

bool inbox_open(struct inbox *inbox, struct session *session, struct error *error);
// Deals with all that has arrived.
void inbox_drain(struct inbox *inbox);
void inbox_close(struct inbox *inbox);
