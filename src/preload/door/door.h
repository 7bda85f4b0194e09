// What the door's parts share.
#pragma once

#include "support/error.h"

enum { PATCH_BYTES = 12 }; // what is overwritten at the start of a function

// Notes which CUDA an object was built with.
void door_expect_runtime(unsigned major, const char *path);
// Tells the command, and ends the process with status 125.
_Noreturn void door_refuse(const struct error *error);

// Remembers the name of a runtime function whose patch will pass `inside` to door_refuse_library.
void door_note_newcomer(const void *inside, const char *name);

// NVIDIA's libraries that run only on a GPU.
struct gpu_library {
    const char *prefix; // of its functions, and of its file's name after "lib"
    const char *title;
    const char *remedy;
};

// Null unless the file is one of them.
const struct gpu_library *door_find_library(const char *path);
// Whether a function of theirs only hands out the tables that device code in headers needs.
bool door_permits(const char *name);
