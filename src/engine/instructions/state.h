// The inside of struct device_services, for this folder's own files.
#pragma once

#include "engine/instructions/services.h"
#include "support/text.h"

#include <pthread.h>

enum { TEXTURE_PAGE_SLOTS = 1024, TEXTURE_PAGES = 1024 };

// The bookkeeping lives on the host, where no kernel can damage it.
struct heap {
    struct allocation *allocation; // null until the first malloc
    struct granule *granules;
    size_t granule_count;
    size_t next;         // where the search for room starts
    size_t known_absent; // no free run is this long; 0 if unknown
};

struct device_services {
    pthread_mutex_t lock;
    struct memory *memory;
    uint64_t limits[2]; // by enum services_limit
    bool has_printed;
    struct text output, assertions;
    struct heap heap;
    // Pages never move, so kernels look handles up without the lock.
    struct texture *_Atomic *_Atomic texture_pages[TEXTURE_PAGES];
    uint64_t first_free_handle; // every lower one is in use
};
