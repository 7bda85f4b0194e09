// Builds the user's source files with nvcc, through a cache.
#pragma once

#include "cli/build/toolkit.h"
#include "cli/command.h"

enum build_product {
    BUILD_PROGRAM, // with -lineinfo -g, PTX and machine code
    BUILD_FATBIN,  // the device code alone, of one file that needs no main()
};

// Zero asks for the invocation's sources, options and device.
struct build_request {
    enum build_product product;
    struct words defines;  // "NAME=VALUE", after those of -D, and overriding as they do
    unsigned architecture; // such as 90
    bool machine_code;     // the program must also run on a GPU, so it gets NVIDIA's runtime
};

// Returns the product's path, good until the command ends. On failure nvcc's own messages have
// been printed, and `error` says the rest.
const char *build_sources(struct invocation *invocation, const struct build_request *request,
                          struct error *error);

// Whether a source, or a header of the user's that one includes, uses this macro.
bool build_mentions(struct invocation *invocation, const char *name);
