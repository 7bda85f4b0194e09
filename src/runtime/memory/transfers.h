// Copies and memsets as operations. Every form of either is first spelled as the most general.
#pragma once

#include "runtime/stream/operation.h"

struct transfer_operation {
    struct stream_operation operation;
    struct host_transfer transfer; // its call and order are set when it runs
    union {                        // as a graph node shows it
        struct cudaMemcpy3DParms copy;
        struct cudaMemsetParams fill;
    };
    bool staged; // the source's bytes follow, so that the program may reuse its buffer
    uint8_t bytes[];
};

static inline uint64_t transfer_size(const struct host_transfer *transfer) {
    return transfer->row_bytes * transfer->rows * transfer->slices;
}

// Whether a copy's width and its x positions in arrays count elements, as cudaMemcpy3D's do.
enum copy_unit { IN_ELEMENTS, IN_BYTES };

struct cudaMemcpy3DParms linear_copy(void *target, const void *source, size_t size,
                                     enum cudaMemcpyKind kind);
// Gives the address of bytes within a variable, for a copy to it or from it.
cuda_status symbol_bytes(struct call *call, const void *symbol, size_t offset, size_t size,
                         enum cudaMemcpyKind kind, enum cudaMemcpyKind allowed_kind,
                         void **address);

cuda_status copy_prepare(struct call *call, const struct cudaMemcpy3DParms *copy,
                         enum copy_unit unit, struct stream_operation **result);
cuda_status fill_prepare(struct call *call, const struct cudaMemsetParams *fill,
                         struct stream_operation **result);

// Takes the operation, and waits for it wherever CUDA does. `async` is for the calls so named.
cuda_status transfer_submit(struct call *call, struct stream_operation *base, cudaStream_t handle,
                            bool async);

// Tells the observer that a graph has taken the operation, if it is a copy.
void transfer_keep(struct stream_operation *operation);
