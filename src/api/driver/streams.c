// Streams, events and captures.
#include "runtime/stream/streams.h"
#include "api/driver/driver.h"
#include "runtime/stream/calls.h"

static cuda_status get_context(struct call *call, CUstream handle, CUcontext *result,
                               CUgreenCtx *green) {
    struct user_stream *stream;
    REQUIRE_POINTER(result);
    TRY(stream_get(call, handle, &stream));
    *result = (CUcontext)stream->context;
    if (green) *green = NULL;
    return cudaSuccess;
}

ENTRY(cuStreamCreate, (CUstream * result, unsigned flags),
      runtime_stream_create(call, result, flags, 0));
ENTRY(cuStreamCreateWithPriority, (CUstream * result, unsigned flags, int priority),
      runtime_stream_create(call, result, flags, priority));
ENTRY_BY_HANDLE(cuStreamDestroy, (CUstream stream), runtime_stream_destroy(call, stream));
ENTRY_BY_HANDLE(cuStreamSynchronize, (CUstream stream), runtime_stream_synchronize(call, stream));
ENTRY_BY_HANDLE(cuStreamQuery, (CUstream stream), runtime_stream_query(call, stream));
ENTRY_BY_HANDLE(cuStreamGetFlags, (CUstream stream, unsigned *result),
                runtime_stream_get_flags(call, stream, result));
ENTRY_BY_HANDLE(cuStreamGetPriority, (CUstream stream, int *result),
                runtime_stream_get_priority(call, stream, result));
ENTRY_BY_HANDLE(cuStreamGetId, (CUstream stream, unsigned long long *result),
                runtime_stream_get_id(call, stream, result));
ENTRY_BY_HANDLE(cuStreamGetDevice, (CUstream stream, CUdevice *result),
                runtime_stream_get_device(call, stream, result));
ENTRY_BY_HANDLE(cuStreamGetCtx, (CUstream stream, CUcontext *result),
                get_context(call, stream, result, NULL));
ENTRY_BY_HANDLE(cuStreamGetCtx_v2, (CUstream stream, CUcontext *result, CUgreenCtx *green),
                get_context(call, stream, result, green));
ENTRY_BY_HANDLE(cuStreamGetAttribute,
                (CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value),
                runtime_stream_get_attribute(call, stream, (cudaLaunchAttributeID)id,
                                             AS(cudaLaunchAttributeValue, value)));
ENTRY_BY_HANDLE(cuStreamSetAttribute,
                (CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value),
                runtime_stream_set_attribute(call, stream, (cudaLaunchAttributeID)id,
                                             AS(const cudaLaunchAttributeValue, value)));
ENTRY_BY_HANDLE(cuStreamCopyAttributes, (CUstream target, CUstream source),
                runtime_stream_copy_attributes(call, target, source));
ENTRY_BY_HANDLE(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
                runtime_stream_wait_event(call, stream, event, flags));
ENTRY_BY_HANDLE(cuStreamAddCallback,
                (CUstream stream, CUstreamCallback function, void *argument, unsigned flags),
                runtime_stream_add_callback(call, stream,
                                            (cudaStreamCallback_t)(api_function *)function,
                                            argument, flags));
ENTRY_BY_HANDLE(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *argument),
                runtime_launch_host_func(call, stream, function, argument));
ENTRY_BY_HANDLE(cuStreamWriteValue32,
                (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
                ((void)flags,
                 runtime_stream_write_value(call, stream, address, value, sizeof value)));
ENTRY_BY_HANDLE(cuStreamWriteValue64,
                (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
                ((void)flags,
                 runtime_stream_write_value(call, stream, address, value, sizeof value)));
ENTRY_BY_HANDLE(cuStreamWaitValue32,
                (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
                runtime_stream_wait_value(call, stream, address, value, sizeof value, flags));
ENTRY_BY_HANDLE(cuStreamWaitValue64,
                (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
                runtime_stream_wait_value(call, stream, address, value, sizeof value, flags));

ENTRY(cuEventCreate, (CUevent * result, unsigned flags), runtime_event_create(call, result, flags));
ENTRY_BY_HANDLE(cuEventDestroy, (CUevent event), runtime_event_destroy(call, event));
ENTRY_BY_HANDLE(cuEventRecord, (CUevent event, CUstream stream),
                runtime_event_record(call, event, stream, 0));
ENTRY_BY_HANDLE(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
                runtime_event_record(call, event, stream, flags));
ENTRY_NEEDING(NEEDS_CONTEXT_ANYWHERE, cuEventQuery, (CUevent event),
              runtime_event_check(call, event, false));
ENTRY_NEEDING(NEEDS_CONTEXT_ANYWHERE, cuEventSynchronize, (CUevent event),
              runtime_event_check(call, event, true));
ENTRY_NEEDING(NEEDS_CONTEXT_ANYWHERE, cuEventElapsedTime,
              (float *result, CUevent start, CUevent end),
              runtime_event_elapsed_time(call, result, start, end));

ENTRY_BY_HANDLE(cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode),
                runtime_stream_begin_capture(call, stream, (enum cudaStreamCaptureMode)mode));
ENTRY_BY_HANDLE(cuStreamBeginCaptureToGraph,
                (CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                 const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode),
                runtime_stream_begin_capture_to_graph(call, stream, graph, dependencies,
                                                      AS(const cudaGraphEdgeData, edges), count,
                                                      (enum cudaStreamCaptureMode)mode));
ENTRY_BY_HANDLE(cuStreamEndCapture, (CUstream stream, CUgraph *result),
                runtime_stream_end_capture(call, stream, result));
ENTRY_BY_HANDLE(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status),
                runtime_stream_is_capturing(call, stream,
                                            AS(enum cudaStreamCaptureStatus, status)));
ENTRY_BY_HANDLE(cuStreamGetCaptureInfo,
                (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                 const CUgraphNode **dependencies, const CUgraphEdgeData **edges, size_t *count),
                runtime_stream_get_capture_info(call, stream,
                                                AS(enum cudaStreamCaptureStatus, status),
                                                AS(unsigned long long, id), graph, dependencies,
                                                (const cudaGraphEdgeData **)edges, count));
OLDER(cuStreamGetCaptureInfo_v2,
      (CUstream stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
       CUgraph *graph, const CUgraphNode **dependencies, size_t *count),
      runtime_stream_get_capture_info(call, stream, status, id, graph, dependencies, NULL, count));
ENTRY_BY_HANDLE(cuStreamUpdateCaptureDependencies,
                (CUstream stream, CUgraphNode *dependencies, const CUgraphEdgeData *edges,
                 size_t count, unsigned flags),
                runtime_stream_update_capture_dependencies(call, stream, dependencies,
                                                           AS(const cudaGraphEdgeData, edges),
                                                           count, flags));
OLDER(cuStreamUpdateCaptureDependencies,
      (CUstream stream, CUgraphNode *dependencies, size_t count, unsigned flags),
      runtime_stream_update_capture_dependencies(call, stream, dependencies, NULL, count, flags));
QUERY(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode * mode),
      runtime_thread_exchange_stream_capture_mode(call, AS(enum cudaStreamCaptureMode, mode)));

ENTRY_ALIAS(cuStreamDestroy, "cuStreamDestroy_v2", 0);
ENTRY_ALIAS(cuEventDestroy, "cuEventDestroy_v2", 0);
ENTRY_ALIAS(cuEventElapsedTime, "cuEventElapsedTime_v2", 0);
