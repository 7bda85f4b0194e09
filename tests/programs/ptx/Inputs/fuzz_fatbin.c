// libFuzzer's entry for the fat binary reader.
#include "binary/fatbin.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct fatbin fatbin;
    struct error error = {0};
    bool accepted = fatbin_read(&arena, data, size, &fatbin, &error);
    assert(accepted == !*error.message);
    if (accepted) {
        fatbin_choose_ptx(&fatbin, 90);
        fatbin_choose_cubin(&fatbin, 90);
        FOR_EACH_ITEM (entry, &fatbin.entries) {
            // The decompressors are not instrumented, so their input is checked here.
            assert(entry->stored >= data &&
                   entry->stored_size <= (size_t)(data + size - entry->stored));
            size_t length;
            free(fatbin_extract(entry, &length, &error));
        }
    }
    arena_release(&arena);
    return 0;
}
