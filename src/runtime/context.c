#include "runtime/context.h"

#include "engine/instructions/services.h"
#include "runtime/device.h"
#include "runtime/graph/graph.h"
#include "runtime/memory/arrays.h"
#include "runtime/memory/memory.h"
#include "runtime/module/modules.h"

enum { DEFAULT_STACK_BYTES = 1024, MAX_STACK_BYTES = 512 << 10, L2_LINE_BYTES = 128 };
enum { LEAST_HEAP_BYTES = 4 << 20, HEAP_UNIT = 64 << 10 };
enum { LEAST_PRINTF_BYTES = 512 << 10, PRINTF_UNIT = 256 };

static void set_defaults(struct context *context) {
    struct context_preferences *preferences = &context->preferences;
    preferences->flags = 0;
    preferences->cache = cudaFuncCachePreferNone;
    preferences->pending_launches = 2048;
    preferences->fetch_bytes = 64;
    preferences->persisting_bytes =
        (size_t)device_attribute(context, cudaDevAttrMaxPersistingL2CacheSize) / 10 * 3;
    context->stack_bytes = DEFAULT_STACK_BYTES;
    context->peers = 0;
}

struct context *context_create(struct runtime *runtime, struct device *device) {
    struct context *context = allocate_zeroed(1, sizeof *context);
    context->runtime = runtime;
    context->device = device;
    set_defaults(context);
    pthread_mutex_lock(&runtime->lock);
    context->next = runtime->contexts;
    context->id = context->next ? context->next->id + 1 : 1;
    runtime->contexts = context;
    pthread_mutex_unlock(&runtime->lock);
    return context;
}

void context_start(struct context *context) {
    if (context->started) return;
    struct runtime *runtime = context->runtime;
    runtime_start(runtime);
    pthread_mutex_lock(&runtime->lock);
    if (!context->started) {
        context->default_queue = stream_create_default(runtime->streams);
        context->legacy_stream = legacy_stream_create(context);
        context->services = services_create(runtime->memory);
        context->started = true;
    }
    pthread_mutex_unlock(&runtime->lock);
}

bool context_exists(const struct runtime *runtime, const void *handle) {
    for (const struct context *context = runtime->contexts; context; context = context->next)
        if (context == handle) return true;
    return false;
}

static void free_resources(struct call *call) {
    struct context *context = call->context;
    streams_reset(context);
    executables_reset(context);
    stream_synchronize_group(context->default_queue);
    events_reset(context);
    textures_reset(context);
    arrays_reset(context);
    allocations_reset(call);
    modules_reset(call);
    services_flush(context->services);
    services_destroy(context->services);
    context->services = services_create(context->runtime->memory);
}

void context_reset(struct call *call, struct context *context) {
    struct call within = *call;
    within.context = context;
    if (context->started && !context->sticky) free_resources(&within);
    set_defaults(context);
    context->active = false;
    // A fault outlasts a reset on a GPU too: only a new process gets the device back.
    if (context->fault) context->sticky = cudaErrorDevicesUnavailable;
}

cuda_status notice_progress(struct context *context) {
    services_flush(context->services);
    atomic_fetch_add_explicit(&context->runtime->waits, 1, memory_order_relaxed);
    cuda_status fault = context->fault;
    if (fault) context->sticky = fault;
    return fault;
}

cuda_status context_wait(struct context *context) {
    stream_synchronize_group(context->default_queue);
    return notice_progress(context);
}

cuda_status context_synchronize(struct call *call, struct context *context) {
    context_start(context);
    TRY(check_context_not_capturing(call, context));
    return context_wait(context);
}

cuda_status synchronize_device(struct call *call) {
    TRY(check_safe_during_capture(call));
    return context_wait(call->context);
}

unsigned context_flags(const struct context *context) {
    return context->preferences.flags | (context->active ? cudaDeviceMapHost : 0);
}

cuda_status context_set_flags(struct call *call, struct context *context, unsigned flags) {
    REQUIRE(!(flags & ~cudaDeviceMask) && __builtin_popcount(flags & cudaDeviceScheduleMask) <= 1,
            "%#x is not a set of a device's flags", flags);
    context->preferences.flags = flags;
    return cudaSuccess;
}

static _Atomic size_t *preference_for(struct context *context, enum cudaLimit limit) {
    switch (limit) {
    case cudaLimitDevRuntimePendingLaunchCount: return &context->preferences.pending_launches;
    case cudaLimitMaxL2FetchGranularity: return &context->preferences.fetch_bytes;
    case cudaLimitPersistingL2CacheSize: return &context->preferences.persisting_bytes;
    default: return NULL;
    }
}

static enum services_limit services_limit_for(enum cudaLimit limit) {
    return limit == cudaLimitPrintfFifoSize ? SERVICES_PRINTF_BYTES : SERVICES_HEAP_BYTES;
}

static cuda_status check_limit(struct call *call, enum cudaLimit limit) {
    REQUIRE(limit <= cudaLimitPersistingL2CacheSize, "%d is not a cudaLimit", limit);
    REQUIRE_ELSE(cudaErrorUnsupportedLimit, limit != cudaLimitDevRuntimeSyncDepth,
                 "kernels cannot wait for their children, so there is no such depth");
    return cudaSuccess;
}

cuda_status context_get_limit(struct call *call, size_t *result, enum cudaLimit limit) {
    struct context *context = call->context;
    REQUIRE_POINTER(result);
    TRY(check_limit(call, limit));
    if (preference_for(context, limit))
        *result = *preference_for(context, limit);
    else if (limit == cudaLimitStackSize)
        *result = context->stack_bytes;
    else
        *result = services_get_limit(context->services, services_limit_for(limit));
    return cudaSuccess;
}

static size_t largest_limit(struct context *context, enum cudaLimit limit) {
    switch (limit) {
    case cudaLimitStackSize: return MAX_STACK_BYTES;
    case cudaLimitMaxL2FetchGranularity: return L2_LINE_BYTES;
    case cudaLimitPersistingL2CacheSize:
        return (size_t)device_attribute(context, cudaDevAttrMaxPersistingL2CacheSize);
    default: return INT64_MAX;
    }
}

cuda_status context_set_limit(struct call *call, enum cudaLimit limit, size_t value) {
    struct context *context = call->context;
    TRY(check_limit(call, limit));
    TRY(check_safe_during_capture(call));
    REQUIRE(value <= largest_limit(context, limit), "this limit is at most %zu, not %zu",
            largest_limit(context, limit), value);
    if (preference_for(context, limit)) {
        *preference_for(context, limit) = value;
    } else if (limit == cudaLimitStackSize) {
        TRY(context_wait(context));
        context->stack_bytes = (uint32_t)round_up(value, 16);
    } else {
        TRY(context_wait(context));
        value = limit == cudaLimitPrintfFifoSize
                    ? round_up(max_u64(value, LEAST_PRINTF_BYTES), PRINTF_UNIT)
                    : round_up(max_u64(value, LEAST_HEAP_BYTES), HEAP_UNIT);
        REQUIRE(services_set_limit(context->services, services_limit_for(limit), value),
                "this limit cannot change once a kernel has used what it sizes");
    }
    return cudaSuccess;
}

cuda_status context_set_cache_preference(struct call *call, enum cudaFuncCache preference) {
    REQUIRE(preference <= cudaFuncCachePreferEqual, "%d is not a cudaFuncCache", preference);
    TRY(check_safe_during_capture(call));
    call->context->preferences.cache = preference;
    return cudaSuccess;
}

cuda_status context_set_peer_access(struct call *call, int peer, bool enables, unsigned flags) {
    struct context *context = call->context;
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    TRY(check_device(call, peer));
    uint32_t bit = UINT32_C(1) << peer;
    if (!enables) {
        REQUIRE_ELSE(cudaErrorPeerAccessNotEnabled, atomic_fetch_and(&context->peers, ~bit) & bit,
                     "access to device %d is not enabled", peer);
        return cudaSuccess;
    }
    REQUIRE_ELSE(cudaErrorPeerAccessUnsupported, (unsigned)peer != context->device->ordinal,
                 "a device is not its own peer");
    // Programs expect this answer, so observers do not hear of it.
    return atomic_fetch_or(&context->peers, bit) & bit ? cudaErrorPeerAccessAlreadyEnabled
                                                       : cudaSuccess;
}
