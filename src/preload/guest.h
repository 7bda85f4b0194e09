// The two libraries that enter the user's program.
//
// Every process of a run preloads the door (libcudart.so.13, from door/), which is small and needs
// only the C library. It exports CUDA's names, and points statically linked copies of them at its
// own. At the first call it loads the guest (libheddle-guest.so), which holds the runtime and the
// observers, and exports only this table.
#pragma once

#include "support/error.h"

#define DOOR_LIBRARY "libcudart.so.13"
#define DRIVER_LIBRARY "libheddle-driver.so"
#define GUEST_LIBRARY "libheddle-guest.so"
#define GUEST_SYMBOL "heddle_guest"

typedef void guest_function(void);

struct guest {
    // Heddle's version of a function of CUDA `major`'s runtime. For one that it lacks, tells the
    // command and returns null.
    guest_function *(*find)(const char *name, unsigned major);
    // Tells the command that Heddle cannot run this program.
    void (*fail)(const struct error *error);
};
