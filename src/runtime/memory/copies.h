// Makes a copy or a memset and submits it, for the many calls that spell one.
#pragma once

#include "runtime/memory/transfers.h"

// Where a transfer goes, and whether the call is one of those named "Async".
struct route {
    cudaStream_t stream;
    bool async;
};

static const struct route at_once = {NULL, false};

static inline struct route queued(cudaStream_t stream) {
    return (struct route){stream, true};
}

cuda_status copy_box(struct call *call, const struct cudaMemcpy3DParms *copy, enum copy_unit unit,
                     struct route route);
cuda_status copy_bytes(struct call *call, void *target, const void *source, size_t size,
                       enum cudaMemcpyKind kind, struct route route);
cuda_status copy_between_peers(struct call *call, const struct cudaMemcpy3DPeerParms *copy,
                               enum copy_unit unit, struct route route);
cuda_status copy_batch(struct call *call, void *const *targets, const void *const *sources,
                       const size_t *sizes, size_t count,
                       const struct cudaMemcpyAttributes *attributes, const size_t *indices,
                       size_t attribute_count, cudaStream_t handle);
cuda_status fill_box(struct call *call, const struct cudaMemsetParams *fill, size_t slices,
                     size_t slice_pitch, struct route route);
