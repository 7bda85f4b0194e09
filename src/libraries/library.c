#include "libraries/library.h"

#include "protocol/diagnostic.h"
#include "runtime/context.h"
#include "runtime/runtime.h"
#include "runtime/stream/streams.h"
#include "support/map.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

cuda_status library_enter(struct call *call, const char *name, const struct library *library,
                          const void *frame) {
    api_note_frame(frame);
    *call = api_call(name, &library->dialect);
    api_initialized = true;
    api_thread.context = call->context;
    return api_admit(call, NEEDS_MEMORY);
}

int library_status(const struct library *library, cuda_status cause) {
    size_t i = 0;
    while (library->statuses[i].cause && library->statuses[i].cause != cause) i++;
    return cause && library->statuses[i].status ? library->statuses[i].status : (int)cause;
}

int library_leave(struct call *call, const struct library *library, cuda_status status) {
    return library_status(library, api_leave(call, status));
}

cuda_status library_version_part(struct call *call, int major, int minor, int part, int *result) {
    REQUIRE((unsigned)part <= PATCH_LEVEL, "%d is not a part of a version", part);
    return answer(call, result, part == MAJOR_VERSION ? major : part == MINOR_VERSION ? minor : 0);
}

cuda_status library_create(struct call *call, void **result, const void *initial, size_t size) {
    REQUIRE_POINTER(result);
    *result = memcpy(reallocate(NULL, 1, size), initial, size);
    return cudaSuccess;
}

cuda_status library_check_handle(struct call *call, const void *handle) {
    REQUIRE_ELSE(cudaErrorInitializationError, handle, "the handle is null: create it first");
    return cudaSuccess;
}

cuda_status library_destroy(struct call *call, void *handle) {
    TRY(library_check_handle(call, handle));
    free(handle);
    return cudaSuccess;
}

cuda_status library_copy(struct call *call, const void *handle, void *target, const void *source,
                         size_t size) {
    TRY(library_check_handle(call, handle));
    REQUIRE(target && source, "a pointer is null");
    memcpy(target, source, size);
    return cudaSuccess;
}

static void run_job(struct stream_operation *operation, const struct work_order *order) {
    struct library_job *job = (struct library_job *)operation;
    job->order = order;
    job->failed = false;
    job->run(job, job->data);
}

static enum work_pace job_pace(struct stream_operation *operation) {
    return operation->context->runtime->observed ? WORK_QUICK : WORK_SLOW;
}

// Reports that count kernels must not seem to cover such a call.
static void note_uncounted(const struct call *call) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct arena arena;
    static struct map noted;
    if (!call->runtime->observed || call->runtime->observer.accessing) return;
    pthread_mutex_lock(&lock);
    void **slot = map_slot(&arena, &noted, call->name, strlen(call->name));
    if (!*slot) {
        *slot = arena_format(
            &arena, "%s runs in a CPU library: it is not counted or timed as a kernel", call->name);
        diagnostic_send(call->runtime->sink, &(struct diagnostic){.severity = SEVERITY_WARNING,
                                                                  .kind = "library-call",
                                                                  .message = *slot});
    }
    pthread_mutex_unlock(&lock);
}

cuda_status job_submit(struct call *call, cudaStream_t handle, bool waits,
                       void (*run)(struct library_job *job, const void *data), const void *data,
                       size_t size) {
    static const struct operation_kind kind = {cudaGraphNodeTypeEmpty, run_job, .pace = job_pace};
    struct user_stream *stream = NULL;
    TRY(call->context->sticky);
    if (waits) TRY(stream_get_uncaptured(call, handle, &stream));
    struct library_job *job = operation_create(call, &kind, sizeof *job + size);
    job->run = run;
    memcpy(job->data, data, size);
    note_uncounted(call);
    if (!waits) return submit_to(call, handle, &job->operation);
    stream_enqueue(stream, &job->operation, true);
    return notice_progress(call->context);
}

void job_fault(struct library_job *job, const char *cause) {
    struct context *context = job->operation.context;
    const struct host_call *call = &job->operation.call;
    cuda_status none = cudaSuccess;
    job->failed = true;
    if (!atomic_compare_exchange_strong(&context->fault, &none, cudaErrorIllegalAddress)) return;
    struct error error;
    error_set(&error, "%s %s", call->name, cause);
    diagnostic_send(
        context->runtime->sink,
        &(struct diagnostic){
            .severity = SEVERITY_ERROR,
            .kind = "invalid-pointer",
            .message = error.message,
            .help = "pass memory from cudaMalloc, and check the sizes and leading dimensions",
            .locations = {{.stack = call->stack.count ? &call->stack : NULL}}});
}

void *job_view(struct library_job *job, const char *name, enum host_use use, const void *address,
               uint64_t run_bytes, uint64_t runs, uint64_t pitch) {
    static char nothing[16];
    const struct runtime *runtime = job->operation.context->runtime;
    if (job->failed || !run_bytes || !runs) return nothing;
    uint64_t span;
    if (__builtin_mul_overflow(runs - 1, pitch, &span) ||
        __builtin_add_overflow(span, run_bytes, &span))
        span = UINT64_MAX;
    bool is_dense = pitch <= run_bytes;
    struct host_transfer used = {
        &job->operation.call,
        job->order,
        {(uintptr_t)address, pitch, 0, memory_find(runtime->memory, (uintptr_t)address)},
        .row_bytes = is_dense ? span : run_bytes,
        .rows = is_dense ? 1 : runs,
        .slices = 1};
    void *bytes =
        span < UINT64_MAX ? memory_translate(runtime->memory, (uintptr_t)address, span) : NULL;
    if (used.target.allocation && runtime->observer.accessing)
        job->failed = !runtime->observer.accessing(runtime->observer.context, &used, name, use);
    if (!bytes && !job->failed) {
        struct error cause;
        error_set(&cause, "is given %p for %s, where the device has no memory of that size",
                  address, name);
        job_fault(job, cause.message);
    }
    return job->failed ? nothing : bytes;
}

cuda_status scalar_take(struct call *call, const void *pointer, cudaDataType type, bool on_device,
                        struct scalar *scalar) {
    REQUIRE(pointer, "the pointer to alpha or beta is null");
    REQUIRE(on_device || !memory_is_device_address(call->runtime->memory, (uintptr_t)pointer),
            "a scalar is in device memory, and the pointer mode is the host's");
    *scalar = (struct scalar){on_device ? pointer : NULL, type,
                              on_device ? 0 : element_load(type, pointer, 0)};
    return cudaSuccess;
}

double complex scalar_value(struct library_job *job, const struct scalar *scalar) {
    if (!scalar->on_device) return scalar->value;
    return element_load(
        scalar->type,
        job_view_bytes(job, "a scalar", USE_READS, scalar->on_device, element_bytes(scalar->type)),
        0);
}
