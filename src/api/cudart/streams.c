// Streams, events and captures.
#include "api/cudart/cudart.h"
#include "runtime/stream/calls.h"

ENTRY(cudaLaunchHostFunc, (cudaStream_t handle, cudaHostFn_t function, void *argument),
      runtime_launch_host_func(call, handle, function, argument));
ENTRY(cudaStreamAddCallback,
      (cudaStream_t handle, cudaStreamCallback_t function, void *argument, unsigned flags),
      runtime_stream_add_callback(call, handle, function, argument, flags));

ENTRY(cudaStreamBeginCapture, (cudaStream_t handle, enum cudaStreamCaptureMode mode),
      runtime_stream_begin_capture(call, handle, mode));
ENTRY(cudaStreamBeginCaptureToGraph,
      (cudaStream_t handle, cudaGraph_t graph_handle, const cudaGraphNode_t *dependencies,
       const cudaGraphEdgeData *edges, size_t count, enum cudaStreamCaptureMode mode),
      runtime_stream_begin_capture_to_graph(call, handle, graph_handle, dependencies, edges, count,
                                            mode));
ENTRY(cudaStreamEndCapture, (cudaStream_t handle, cudaGraph_t *result),
      runtime_stream_end_capture(call, handle, result));
ENTRY(cudaStreamIsCapturing, (cudaStream_t handle, enum cudaStreamCaptureStatus *status),
      runtime_stream_is_capturing(call, handle, status));
ENTRY(cudaStreamGetCaptureInfo,
      (cudaStream_t handle, enum cudaStreamCaptureStatus *status, unsigned long long *id,
       cudaGraph_t *graph, const cudaGraphNode_t **dependencies, const cudaGraphEdgeData **edges,
       size_t *count),
      runtime_stream_get_capture_info(call, handle, status, id, graph, dependencies, edges, count));
ENTRY(cudaStreamUpdateCaptureDependencies,
      (cudaStream_t handle, cudaGraphNode_t *dependencies, const cudaGraphEdgeData *edges,
       size_t count, unsigned flags),
      runtime_stream_update_capture_dependencies(call, handle, dependencies, edges, count, flags));
QUERY(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode),
      runtime_thread_exchange_stream_capture_mode(call, mode));

ENTRY(cudaEventCreate, (cudaEvent_t * result),
      runtime_event_create(call, result, cudaEventDefault));
ENTRY(cudaEventCreateWithFlags, (cudaEvent_t * result, unsigned flags),
      runtime_event_create(call, result, flags));
ENTRY(cudaEventDestroy, (cudaEvent_t handle), runtime_event_destroy(call, handle));
ENTRY(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream),
      runtime_event_record(call, event, stream, cudaEventRecordDefault));
ENTRY(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned flags),
      runtime_event_record(call, event, stream, flags));
ENTRY(cudaStreamWaitEvent, (cudaStream_t stream_handle, cudaEvent_t handle, unsigned flags),
      runtime_stream_wait_event(call, stream_handle, handle, flags));
ENTRY_ANYWHERE(cudaEventQuery, (cudaEvent_t event), runtime_event_check(call, event, false));
ENTRY_ANYWHERE(cudaEventSynchronize, (cudaEvent_t event), runtime_event_check(call, event, true));
ENTRY_ANYWHERE(cudaEventElapsedTime,
               (float *result, cudaEvent_t start_handle, cudaEvent_t end_handle),
               runtime_event_elapsed_time(call, result, start_handle, end_handle));

ENTRY(cudaStreamCreate, (cudaStream_t * result),
      runtime_stream_create(call, result, cudaStreamDefault, 0));
ENTRY(cudaStreamCreateWithFlags, (cudaStream_t * result, unsigned flags),
      runtime_stream_create(call, result, flags, 0));
ENTRY(cudaStreamCreateWithPriority, (cudaStream_t * result, unsigned flags, int priority),
      runtime_stream_create(call, result, flags, priority));
ENTRY(cudaStreamDestroy, (cudaStream_t handle), runtime_stream_destroy(call, handle));
ENTRY(cudaStreamSynchronize, (cudaStream_t handle), runtime_stream_synchronize(call, handle));
ENTRY(cudaStreamQuery, (cudaStream_t handle), runtime_stream_query(call, handle));
ENTRY(cudaStreamGetFlags, (cudaStream_t handle, unsigned *flags),
      runtime_stream_get_flags(call, handle, flags));
ENTRY(cudaStreamGetPriority, (cudaStream_t handle, int *priority),
      runtime_stream_get_priority(call, handle, priority));
ENTRY(cudaStreamGetId, (cudaStream_t handle, unsigned long long *id),
      runtime_stream_get_id(call, handle, id));
ENTRY(cudaStreamGetDevice, (cudaStream_t handle, int *device),
      runtime_stream_get_device(call, handle, device));
ENTRY(cudaStreamSetAttribute,
      (cudaStream_t handle, cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value),
      runtime_stream_set_attribute(call, handle, id, value));
ENTRY(cudaStreamGetAttribute,
      (cudaStream_t handle, cudaLaunchAttributeID id, cudaLaunchAttributeValue *value),
      runtime_stream_get_attribute(call, handle, id, value));
ENTRY(cudaStreamCopyAttributes, (cudaStream_t target_handle, cudaStream_t source_handle),
      runtime_stream_copy_attributes(call, target_handle, source_handle));
