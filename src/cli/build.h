// Builds the user's source files with nvcc, through a cache.
#pragma once

#include "cli/command.h"

enum build_product {
    BUILD_PROGRAM, // with -lineinfo -g and the shared runtime; runs under Heddle and on a GPU
    BUILD_FATBIN,  // the device code alone, of one file that needs no main()
};

// Zero asks for the invocation's sources, options and device.
struct build_request {
    enum build_product product;
    struct words defines;  // "NAME=VALUE", after those of -D, and overriding as they do
    unsigned architecture; // such as 90
    bool machine_code;     // beside the PTX: for a GPU, or to count registers. Slower to build.
};

// Returns the product's path, good until the command ends. On failure nvcc's own messages have
// been printed, and `error` says the rest.
const char *build_sources(struct invocation *invocation, const struct build_request *request,
                          struct error *error);

// The path of "nvcc", "ptxas" or another of the toolkit's programs. If it is missing, `error` says
// how to get it.
const char *toolkit_find(struct arena *arena, const char *tool, struct error *error);
