// The CUDA runtime, as the library that enters the user's program sees it. It exports nothing.
#pragma once

#include "engine/host_observer.h"
#include "protocol/settings.h"
#include "protocol/sink.h"

typedef void cudart_function(void);

// Heddle's version of a function of NVIDIA's runtime, with the signature that it has in CUDA
// `major` (12 or 13). Null if Heddle lacks it. Needs no start.
cudart_function *cudart_find(const char *name, unsigned major);

// Call it once, before any such function; the arguments must outlive them. `observer` may be null.
// It is cheap: memory and workers are made at the first call that needs them.
void cudart_start(const struct settings *settings, struct sink *sink,
                  const struct host_observer *observer);

// What a function that Heddle lacks should do. Tells the command, which will exit 125, and
// returns cudaErrorNotSupported, which cudaGetLastError then gives too.
int cudart_refuse(const char *name, const struct error *error);

// Ends the running launches, of which one sends a diagnostic of kind "interrupted" and then raises
// `signal` again, with its default action. If none is running, names the last to the command and
// returns false. Safe in a signal handler.
bool cudart_interrupt(int signal);

// As cudart_interrupt(SIGKILL), but also for a launch that starts within a moment: a program that
// loops over short launches is seldom inside one. Safe in a signal handler.
void cudart_stop_kernel(void);

// Null until a call has needed memory. Safe in a signal handler.
struct memory *cudart_memory(void);

// Drains the streams and tells the observer. Call it as late as possible in the process's exit.
void cudart_finish(void);
