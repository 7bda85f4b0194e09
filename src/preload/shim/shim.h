// What the shim's parts share.
#pragma once

#include "preload/runtime_library.h"

enum { PATCH_BYTES = 12 }; // what is overwritten at the start of a function

// Notes which CUDA an object was built with.
void shim_expect_runtime(unsigned major, const char *path);
// Tells the command, and ends the process with status 125.
_Noreturn void shim_refuse(const struct error *error);

int shim_answer_not_supported(void);
bool shim_depends_on_caller(const char *name);
// For such a function. Null if the runtime library should answer.
entry_function *shim_answer_for_caller(const char *name, const void *caller);

// Remembers the name of a runtime function whose patch will pass `inside` to shim_refuse_library.
struct gpu_library;
void shim_note_patched(const void *inside, const char *name, const struct gpu_library *library);
entry_function *shim_find_quietly(const char *name);

// NVIDIA's libraries that run only on a GPU.
struct gpu_library {
    const char *prefix; // of its functions, and of its file's name after "lib"
    const char *title;
    const char *remedy;
};

// Null unless the file is one of them.
const struct gpu_library *shim_find_library(const char *path);
// Whether a function of theirs only hands out the tables that device code in headers needs.
bool shim_permits(const char *name);
