#include "check/memory/spread.h"

VECTORIZED void spread_measure(const struct warp_access *access, struct spread *spread) {
    const uint64_t *addresses = access->addresses;
    uint64_t first = addresses[__builtin_ctz(access->mask)], far = 0, filled[WARP_SIZE];
    if (access->mask != ALL_LANES) {
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) filled[lane] = first;
        FOR_EACH_LANE (lane, access->mask) filled[lane] = addresses[lane];
        addresses = filled;
    }
    int32_t lowest = 0, highest = 0;
    uint32_t joined = (uint32_t)first, strays = 0, size = access->size;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        int32_t distance = (int32_t)(addresses[lane] - first);
        far |= addresses[lane] - first - (uint64_t)INT32_MIN;
        lowest = distance < lowest ? distance : lowest;
        highest = distance > highest ? distance : highest;
        joined |= (uint32_t)distance;
        strays |= (uint32_t)distance ^ lane * size;
    }
    spread->low = first + (uint64_t)lowest;
    spread->bytes = far >> 32 ? UINT64_MAX : (uint64_t)highest - (uint64_t)lowest + size;
    spread->aligned = !(joined & (size - 1));
    spread->contiguous = !strays && !(far >> 32) && access->mask == ALL_LANES;
}
