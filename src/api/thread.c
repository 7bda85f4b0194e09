// Turns the state that CUDA keeps for a thread into the explicit call that the runtime takes.
#include "api/entry.h"
#include "runtime/stream/operation.h"
#include "support/python.h"

_Thread_local struct api_thread api_thread __attribute__((tls_model("initial-exec")));

_Atomic bool api_initialized;
static struct runtime *served;

void api_serve(struct runtime *runtime) {
    served = runtime;
}

struct runtime *api_runtime(void) {
    return served;
}

struct call api_call(const char *name, const struct dialect *dialect) {
    struct context *context = api_thread.context ? api_thread.context : served->devices[0].primary;
    struct call call = {served, context, dialect, name,
                        .per_thread = api_thread.entered_per_thread};
    api_thread.entered_per_thread = false;
    return call;
}

cuda_status api_admit(struct call *call, enum entry_needs needs) {
    if (needs == NEEDS_NOTHING) return cudaSuccess;
    REQUIRE_ELSE(cudaErrorNotPermitted, needs == NEEDS_CONTEXT_ANYWHERE || !callback_is_running(),
                 "a stream's callback may not call CUDA");
    if (needs == NEEDS_DESCRIPTION) return cudaSuccess;
    if (runtime_was_forked()) return cudaErrorInitializationError;
    if (call->runtime->observer.wants_stacks) python_note();
    context_start(call->context);
    return needs == NEEDS_MEMORY ? cudaSuccess : call->context->sticky;
}

void api_note_frame(const void *frame) {
    if (served->observer.entering) served->observer.entering(served->observer.context, frame);
}

cuda_status api_leave(const struct call *call, cuda_status status) {
    if (call->runtime->observer.wants_stacks) python_forget();
    if (served->observer.returning) served->observer.returning(served->observer.context);
    return status;
}

int api_refuse(const char *name, const struct error *error) {
    struct call call = api_call(name, NULL);
    return api_thread.last_error = fail_as_heddle(&call, cudaErrorNotSupported, error, NULL);
}
