// Copies and memsets as operations. Every form of either is first spelled as the most general.
#pragma once

#include "cudart/operation.h"

struct transfer_operation {
    struct operation operation;
    struct host_transfer transfer; // its call and order are set when it runs
    union {                        // as a graph node shows it
        struct cudaMemcpy3DParms copy;
        struct cudaMemsetParams fill;
    };
    bool staged; // the source's bytes follow, so that the program may reuse its buffer
    uint8_t bytes[];
};

// Whether a copy's width and its x positions in arrays count elements, as cudaMemcpy3D's do.
enum copy_unit { IN_ELEMENTS, IN_BYTES };

struct cudaMemcpy3DParms linear_copy(void *target, const void *source, size_t size,
                                     enum cudaMemcpyKind kind);
// Gives the address of bytes within a variable, for a copy to it or from it.
cudaError_t symbol_bytes(const void *symbol, size_t offset, size_t size, enum cudaMemcpyKind kind,
                         enum cudaMemcpyKind allowed_kind, void **address);

cudaError_t copy_prepare(const struct cudaMemcpy3DParms *copy, enum copy_unit unit,
                         struct operation **result);
cudaError_t fill_prepare(const struct cudaMemsetParams *fill, size_t slices, size_t slice_pitch,
                         struct operation **result);

// Takes the operation, and waits for it wherever CUDA does. `async` is for the calls so named.
cudaError_t transfer_submit(struct operation *base, cudaStream_t handle, bool async);
