// What a Python interpreter in this process is doing, read through its public C interface.
//
// Reading takes the interpreter's lock. A thread that holds that lock may be waiting for one of
// Heddle's, so a call that will want these answers first has them noted, while it holds none.
#pragma once

#include "support/words.h"

struct python_frame {
    const char *file;
    uint32_t line;
};

// Whether a file is Python's own, a GPU framework's or Heddle's, rather than the user's.
bool python_is_library_file(const char *path);
// Whether an interpreter is loaded, and whether a function is part of it.
bool python_is_present(void);
bool python_holds(const void *function);

// Until python_forget, the two functions below answer this thread from what is read now.
void python_note(void);
void python_forget(void);

// The innermost line of the user's that this thread is running, or null. Equal lines are one
// record, which lasts until the process ends.
const struct python_frame *python_caller(void);
// Adds the user's files that the interpreter has loaded.
void python_user_files(struct arena *arena, struct words *files);
