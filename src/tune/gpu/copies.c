// Tells the copies between the host and the GPU from all other calls.
#include "tune/gpu/injection.h"

#include <string.h>

static enum tune_total direction_of(bool from_device, bool to_device) {
    if (from_device == to_device) return TOTAL_COUNT;
    return to_device ? TOTAL_COPY_IN_US : TOTAL_COPY_OUT_US;
}

static bool is_on_device(const struct injection *injection, CUmemorytype type,
                         CUdeviceptr address) {
    return type == CU_MEMORYTYPE_UNIFIED ? allocations_is_on_device(injection, address)
                                         : type != CU_MEMORYTYPE_HOST;
}

#define DIRECTION_OF_BOX(injection, box)                                                           \
    direction_of(is_on_device(injection, (box)->srcMemoryType, (box)->srcDevice),                  \
                 is_on_device(injection, (box)->dstMemoryType, (box)->dstDevice))

enum tune_total copies_direction(const struct injection *injection,
                                 const struct driver_call *call) {
    const size_t stem = strlen("cuMemcpy");
    if (strncmp(call->name, "cuMemcpy", stem) != 0) return TOTAL_COUNT;
    const char *kind = call->name + stem;
    if (strstr(kind, "Peer") || strstr(kind, "Batch")) return TOTAL_COUNT;
    if (kind[0] == '2')
        return DIRECTION_OF_BOX(injection, ((const cuMemcpy2D_v2_params *)call->parameters)->pCopy);
    if (kind[0] == '3')
        return DIRECTION_OF_BOX(injection, ((const cuMemcpy3D_v2_params *)call->parameters)->pCopy);
    if (kind[0] && strncmp(kind + 1, "to", 2) == 0)
        return direction_of(kind[0] != 'H', kind[3] != 'H');
    const cuMemcpy_params *copy = call->parameters;
    return direction_of(allocations_is_on_device(injection, copy->src),
                        allocations_is_on_device(injection, copy->dst));
}

void copies_digest(const struct injection *injection, const struct driver_call *call) {
    const char *kind = call->name + strlen("cuMemcpy");
    const cuMemcpyDtoH_v2_params *copy = call->parameters; // alike for all that are linear
    if (!*kind || strcmp(kind, "Async") == 0 || strncmp(kind, "DtoH", strlen("DtoH")) == 0)
        tuner_digest(&injection->tuner, copy->dstHost, copy->ByteCount);
}
