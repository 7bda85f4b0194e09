// A real GPU behind tune/gpu.h, for one context.
#pragma once

#include "device/driver_api.h"
#include "tune/gpu.h"

// A launch as the program gave it to the driver.
struct driver_launch {
    CUfunction function;
    struct launch_shape shape;
    uint32_t dynamic_shared;
    CUstream stream;
    void **parameters, **extra;
    bool special; // cooperative, or with launch attributes
};

struct card {
    struct gpu gpu;
    const struct driver_api *api;
    struct heddle_device device;
    CUstream stream;
    CUevent start, end;
    CUfunction compare, pause;
    CUdeviceptr flag;
    CUresult failure;                   // the first
    const struct driver_launch *launch; // what `gpu` runs
};

#define UNKNOWN_GPU "runs on a GPU that Heddle does not know"

// The current context's.
bool card_find_device(const struct driver_api *api, struct heddle_device *device);
// For the current context, with which all that it holds is destroyed.
bool card_open(struct card *card, const struct driver_api *api, struct error *error);
// Bytes read and written in a microsecond by a large copy; zero if there is no room for one.
double card_copy_rate(struct card *card);
// Lets the driver set up what the first copy to or from the host would otherwise wait for.
void card_warm_up_copies(struct card *card);
