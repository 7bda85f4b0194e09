#include "profile/layout.h"

#include <stdlib.h>

// The commonest of the steps, if three in four are that: wrapping round or clamping at an edge does
// not make a pattern irregular.
static bool usual_step(const int64_t *steps, unsigned count, uint64_t *distance) {
    for (unsigned i = 0; i < count; i++) {
        unsigned equal = 0;
        for (unsigned k = 0; k < count; k++) equal += steps[k] == steps[i];
        if (4 * equal < 3 * count) continue;
        *distance = (uint64_t)llabs(steps[i]);
        return true;
    }
    *distance = 0;
    return count == 0;
}

struct layout layout_of(const struct request_example *example, const uint32_t block[3]) {
    int64_t along[WARP_SIZE], across[WARP_SIZE];
    unsigned along_count = 0, across_count = 0;
    unsigned previous = (unsigned)__builtin_ctz(example->mask), row_start = previous;
    unsigned first_thread = example->warp * WARP_SIZE;
    bool gaps = false;
    FOR_EACH_LANE (lane, example->mask & (example->mask - 1)) {
        const int64_t *addresses = (const int64_t *)example->addresses;
        if ((first_thread + lane) / block[0] == (first_thread + previous) / block[0]) {
            along[along_count++] = (addresses[lane] - addresses[previous]) / (lane - previous);
            gaps |= lane - previous > 1;
        } else {
            across[across_count++] = addresses[lane] - addresses[row_start];
            row_start = lane;
        }
        previous = lane;
    }

    struct layout layout = {.kind = LAYOUT_DENSE, .rows = across_count + 1};
    if (!usual_step(along, along_count, &layout.stride)) {
        layout.kind = LAYOUT_SCATTERED;
    } else if (layout.stride > example->size) {
        layout.kind = LAYOUT_STRIDED;
    } else if (gaps && layout.stride) {
        layout.kind = LAYOUT_GAPS;
    } else if (across_count) {
        layout.kind = LAYOUT_ROWS;
        layout.stride = (uint64_t)llabs(across[across_count - 1]);
    }
    return layout;
}

struct quantity layout_distance(const struct request_example *example, uint64_t bytes) {
    static const struct {
        enum ptx_type type;
        uint32_t size;
        const char *name;
    } names[] = {{PTX_F32, 4, "float"},
                 {PTX_F32, 8, "float2"},
                 {PTX_F32, 16, "float4"},
                 {PTX_F64, 8, "double"},
                 {PTX_F64, 16, "double2"}};
    if (example->size == 1 || bytes % example->size) return units_of(bytes, "byte");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == example->type && names[i].size == example->size)
            return units_of(bytes / example->size, names[i].name);
    return units_of(bytes / example->size, "element");
}
