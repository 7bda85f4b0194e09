// libFuzzer's entry for the fat binary reader.
#include "ptx/fatbin.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct fatbin_set set;
    struct error error = {0};
    bool accepted = fatbin_read_section(&arena, data, size, &set, &error);
    assert(accepted == !*error.message);
    FOR_EACH_ITEM (unit, &set.units) {
        fatbin_choose_ptx(unit, 90);
        fatbin_choose_cubin(unit, 90);
        FOR_EACH_ITEM (entry, &unit->entries) {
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
