// The runtime's start and end.
#include "runtime/runtime.h"

#include "engine/instructions/services.h"
#include "runtime/memory/memory.h"
#include "runtime/module/modules.h"
#include "runtime/stream/operation.h"
#include "support/process.h"

#include <unistd.h>

// How long the exit waits for a kernel that may be waiting for the host.
enum { DRAIN_TURN_NS = 100000000, POLLING_TURNS = 20 };

static bool forked;

static _Noreturn void give_up(const struct runtime *runtime, const struct error *error) {
    failure_send(runtime->sink, error, NULL, NULL);
    _exit(STATUS_HEDDLE_FAILED);
}

struct runtime *runtime_create(const struct settings *settings, struct sink *sink,
                               const struct host_observer *observer) {
    struct runtime *runtime = allocate_zeroed(1, sizeof *runtime);
    runtime->settings = settings;
    runtime->sink = sink;
    runtime->observed = observer;
    if (observer) runtime->observer = *observer;
    if (!heddle_device_find(settings->device, &runtime->model)) {
        struct error error;
        error_set(&error, "there is no device named '%s'", settings->device);
        give_up(runtime, &error);
    }
    pthread_mutex_init(&runtime->lock, NULL);
    runtime->modules = module_registry_create();
    runtime->device_count = settings->gpus ? settings->gpus : 1;
    for (unsigned i = 0; i < runtime->device_count; i++) {
        runtime->devices[i].ordinal = i;
        runtime->devices[i].primary = context_create(runtime, &runtime->devices[i]);
    }
    return runtime;
}

static void note_fork(void) {
    forked = true;
}

bool runtime_was_forked(void) {
    return forked;
}

static void start(struct runtime *runtime) {
    const struct host_observer *observer = &runtime->observer;
    const struct settings *settings = runtime->settings;
    uint64_t each = settings->memory ? settings->memory : runtime->model.memory_bytes;
    struct error error;
    struct memory *memory = memory_create(
        &(struct memory_settings){each * runtime->device_count, observer->remembers_memory},
        &error);
    if (!memory) give_up(runtime, &error);
    runtime->threads = settings->threads ? settings->threads : process_usable_cores();
    runtime->streams = streams_create(runtime->observed);
    runtime->workers = workers_create(runtime->threads);
    runtime->cache = cache_create(settings->compiler);
    runtime->pools = pool_registry_create();
    runtime->advice = advice_book_create();
    pthread_atfork(NULL, NULL, note_fork);
    if (observer->started)
        observer->started(observer->context, &runtime->model, memory, runtime->streams);
    runtime->memory = memory;
}

void runtime_start(struct runtime *runtime) {
    if (runtime->memory) return;
    pthread_mutex_lock(&runtime->lock);
    if (!runtime->memory) start(runtime);
    pthread_mutex_unlock(&runtime->lock);
}

static void drain(const struct runtime *runtime) {
    unsigned polling_turns = 0;
    while (!streams_drain(runtime->streams, DRAIN_TURN_NS)) {
        if (!runtime->launches_polling || ++polling_turns < POLLING_TURNS) continue;
        diagnostic_send(
            runtime->sink,
            &(struct diagnostic){.severity = SEVERITY_WARNING,
                                 .message = "the program exited while a kernel was still running",
                                 .help = "call cudaDeviceSynchronize() before the end"});
        return;
    }
}

void runtime_finish(struct runtime *runtime, int status) {
    if (forked || !runtime->memory) return;
    if (!callback_is_running()) drain(runtime);
    for (const struct context *context = runtime->contexts; context; context = context->next)
        if (context->started) services_flush(context->services);
    if (runtime->observer.exiting) runtime->observer.exiting(runtime->observer.context, status);
}
