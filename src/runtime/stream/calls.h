// What the APIs call for streams, events and captures. Each does as CUDA's function of that name.
#pragma once

#include "runtime/call.h"

// callbacks.c
cuda_status runtime_launch_host_func(struct call *call, cudaStream_t handle, cudaHostFn_t function,
                                     void *argument);
cuda_status runtime_stream_add_callback(struct call *call, cudaStream_t handle,
                                        cudaStreamCallback_t function, void *argument,
                                        unsigned flags);

// capture.c
cuda_status runtime_stream_begin_capture(struct call *call, cudaStream_t handle,
                                         enum cudaStreamCaptureMode mode);
cuda_status runtime_stream_begin_capture_to_graph(struct call *call, cudaStream_t handle,
                                                  cudaGraph_t graph_handle,
                                                  const cudaGraphNode_t *dependencies,
                                                  const cudaGraphEdgeData *edges, size_t count,
                                                  enum cudaStreamCaptureMode mode);
cuda_status runtime_stream_end_capture(struct call *call, cudaStream_t handle, cudaGraph_t *result);
cuda_status runtime_stream_is_capturing(struct call *call, cudaStream_t handle,
                                        enum cudaStreamCaptureStatus *status);
cuda_status runtime_stream_get_capture_info(struct call *call, cudaStream_t handle,
                                            enum cudaStreamCaptureStatus *status,
                                            unsigned long long *id, cudaGraph_t *graph,
                                            const cudaGraphNode_t **dependencies,
                                            const cudaGraphEdgeData **edges, size_t *count);
cuda_status runtime_stream_update_capture_dependencies(struct call *call, cudaStream_t handle,
                                                       cudaGraphNode_t *dependencies,
                                                       const cudaGraphEdgeData *edges, size_t count,
                                                       unsigned flags);
cuda_status runtime_thread_exchange_stream_capture_mode(struct call *call,
                                                        enum cudaStreamCaptureMode *mode);

// events.c
cuda_status runtime_event_create(struct call *call, cudaEvent_t *result, unsigned flags);
cuda_status runtime_event_destroy(struct call *call, cudaEvent_t handle);
cuda_status runtime_event_record(struct call *call, cudaEvent_t handle, cudaStream_t stream_handle,
                                 unsigned flags);
cuda_status runtime_stream_wait_event(struct call *call, cudaStream_t stream_handle,
                                      cudaEvent_t handle, unsigned flags);
cuda_status runtime_event_check(struct call *call, cudaEvent_t handle, bool waits);
cuda_status runtime_event_elapsed_time(struct call *call, float *result, cudaEvent_t start_handle,
                                       cudaEvent_t end_handle);

// streams.c
cuda_status runtime_stream_create(struct call *call, cudaStream_t *result, unsigned flags,
                                  int priority);
cuda_status runtime_stream_destroy(struct call *call, cudaStream_t handle);
cuda_status runtime_stream_synchronize(struct call *call, cudaStream_t handle);
cuda_status runtime_stream_query(struct call *call, cudaStream_t handle);
cuda_status runtime_stream_get_flags(struct call *call, cudaStream_t handle, unsigned *flags);
cuda_status runtime_stream_get_priority(struct call *call, cudaStream_t handle, int *priority);
cuda_status runtime_stream_get_id(struct call *call, cudaStream_t handle, unsigned long long *id);
cuda_status runtime_stream_get_device(struct call *call, cudaStream_t handle, int *device);
cuda_status runtime_stream_set_attribute(struct call *call, cudaStream_t handle,
                                         cudaLaunchAttributeID id,
                                         const cudaLaunchAttributeValue *value);
cuda_status runtime_stream_get_attribute(struct call *call, cudaStream_t handle,
                                         cudaLaunchAttributeID id, cudaLaunchAttributeValue *value);
cuda_status runtime_stream_copy_attributes(struct call *call, cudaStream_t target_handle,
                                           cudaStream_t source_handle);

// values.c: `bytes` is 4 or 8, and `condition` a CUstreamWaitValue_flags.
cuda_status runtime_stream_write_value(struct call *call, cudaStream_t stream, uint64_t address,
                                       uint64_t value, size_t bytes);
cuda_status runtime_stream_wait_value(struct call *call, cudaStream_t stream, uint64_t address,
                                      uint64_t value, size_t bytes, unsigned condition);
