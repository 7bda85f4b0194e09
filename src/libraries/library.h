// What the CPU's versions of NVIDIA's libraries share.
//
// A call checks its arguments and queues a job. The job reaches memory only through job_view, which
// is how observers see it. None of this needs NVIDIA's headers, so enumerations are plain ints.
#pragma once

#include "api/entry.h"
#include "runtime/stream/operation.h"

#include <complex.h>
#include <library_types.h>

// Work fails with CUDA's errors, which each library's `statuses` turn into its own.
struct library {
    struct dialect dialect;
    struct {
        cuda_status cause;
        int status;
    } statuses[6]; // the last, whose cause is success, is for any other
};

cuda_status library_enter(struct call *call, const char *name, const struct library *library,
                          const void *frame);
int library_status(const struct library *library, cuda_status cause);
int library_leave(struct call *call, const struct library *library, cuda_status status);

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` come in their own.
#define LIBRARY_ENTRY(library, name, parameters, work)                                             \
    static int entry_##name parameters {                                                           \
        struct call begun, *call = &begun;                                                         \
        cuda_status refusal = library_enter(call, #name, &library, __builtin_dwarf_cfa());         \
        return library_leave(call, &library, refusal ? refusal : (work));                          \
    }                                                                                              \
    ENTRY_ROW(name, #name, entry_##name, 0)
// NOLINTEND(bugprone-macro-parentheses)

// What the handles of cuBLAS and cuSPARSE keep.
struct library_handle {
    cudaStream_t stream;
    int pointer_mode; // whether scalars are in device memory
    int math_mode, atomics_mode;
};

cuda_status library_create(struct call *call, void **result, const void *initial, size_t size);
cuda_status library_destroy(struct call *call, void *handle);
cuda_status library_check_handle(struct call *call, const void *handle);
// Copies a setting into or out of a handle.
cuda_status library_copy(struct call *call, const void *handle, void *target, const void *source,
                         size_t size);
#define CREATE(result, type, ...)                                                                  \
    library_create(call, (void **)(result), &(type){__VA_ARGS__}, sizeof(type))

#define SET(handle, field, value)                                                                  \
    library_copy(call, handle, (handle) ? &(handle)->field : NULL, &(value), sizeof(value))
#define GET(handle, field, result)                                                                 \
    library_copy(call, handle, result, (handle) ? &(handle)->field : NULL, sizeof *(result))
// For a libraryPropertyType.
cuda_status library_version_part(struct call *call, int major, int minor, int part, int *result);

struct library_job {
    struct stream_operation operation;
    void (*run)(struct library_job *job, const void *data);
    const struct work_order *order;
    bool failed; // some view was refused, so the job must touch nothing more
    _Alignas(16) char data[];
};

// Copies `data`. With `waits`, returns once the job has run.
cuda_status job_submit(struct call *call, cudaStream_t handle, bool waits,
                       void (*run)(struct library_job *job, const void *data), const void *data,
                       size_t size);

// Ends the job as a kernel's fault would. `cause` follows the call's name.
void job_fault(struct library_job *job, const char *cause);
// Where the CPU finds `runs` of `run_bytes`, `pitch` bytes apart. `name` is the argument's.
void *job_view(struct library_job *job, const char *name, enum host_use use, const void *address,
               uint64_t run_bytes, uint64_t runs, uint64_t pitch);

static inline void *job_view_bytes(struct library_job *job, const char *name, enum host_use use,
                                   const void *address, uint64_t bytes) {
    return job_view(job, name, use, address, bytes, 1, bytes);
}

// An alpha or a beta: the host's is read at the call, and the device's by the job.
struct scalar {
    const void *on_device;
    cudaDataType type;
    double complex value;
};

cuda_status scalar_take(struct call *call, const void *pointer, cudaDataType type, bool on_device,
                        struct scalar *scalar);
double complex scalar_value(struct library_job *job, const struct scalar *scalar);

// Zero for a type that Heddle lacks.
size_t element_bytes(cudaDataType type);
double complex element_load(cudaDataType type, const void *array, int64_t index);
void element_store(cudaDataType type, void *array, int64_t index, double complex value);
