// The CUDA runtime, as the library that enters the user's program sees it.
//
// Every entry point is a function of its real name with default visibility, so linking this room
// whole exports them. The table serves to redirect a statically linked copy of NVIDIA's runtime.
// Registration starts nothing: the runtime starts at the first call that needs a device.
#pragma once

#include "engine/host_observer.h"

struct cudart_entry {
    const char *name;
    void (*function)(void);
    bool supported; // otherwise the function names the call and ends the process with status 125
};

// Every function of NVIDIA's runtime, CUDA 12 and 13, sorted by name.
const struct cudart_entry *cudart_entries(size_t *count);
const struct cudart_entry *cudart_find_entry(const char *name);

struct cudart_settings {
    const struct heddle_device *device;
    unsigned threads;      // 0 for the cores that the process may use
    uint64_t memory_bytes; // 0 for the device's
    const char *compiler_path;
    const struct host_observer *observer; // may be null
    void (*progress)(const struct launch *launch, uint64_t blocks_done, uint64_t elapsed_ns);
};

// `configure` is called once, when the runtime starts. Set it before any entry point is called.
void cudart_set_up(void (*configure)(struct cudart_settings *settings));

// Ends the running launches, each of which tells where it was. False if none is running.
// Safe in a signal handler.
bool cudart_interrupt(void);

// For a handler of SIGSEGV: null before the runtime has started.
struct memory *cudart_memory(void);

// Drains the streams and tells the observer. Call it as late as possible in the process's exit.
void cudart_finish(void);
