// Finds the PTX in whatever a program gives the driver to load or link.
#pragma once

#include "binary/cubin.h"
#include "code/bundle.h"
#include "ptx/program.h"

#define CODE_SIZE_UNKNOWN (SIZE_MAX / 2)

// All that it points to lies in the arena that it was read with.
struct code {
    LIST_OF(struct ptx_text) texts; // together they make one program
    struct cubin cubin;             // what the device would run; may be empty
    LIST_OF(struct bundle_part) sources;
};

enum code_outcome {
    CODE_READ,
    CODE_DAMAGED,      // a GPU's driver would refuse it too
    CODE_OTHER_DEVICE, // so too: machine code for another architecture
    CODE_WITHOUT_PTX,  // only a GPU can run it
};

// Adds to `code`. `image` is PTX, a cubin, a fat binary or its wrapper, a host object or archive,
// or a bundle.
enum code_outcome code_read(struct arena *arena, const void *image, size_t size,
                            unsigned architecture, struct code *code, struct error *error);

// Makes the PTX name the lines that the user wrote: those of a Python file that holds the source in
// a string, or else of a lasting copy of a source that is gone.
void code_restore_lines(struct arena *arena, struct code *code);
