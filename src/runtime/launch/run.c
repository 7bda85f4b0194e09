// Runs a launch operation, and judges whether its caller may as well run it itself.
#include "runtime/launch/launch.h"

#include "engine/account.h"
#include "engine/instructions/services.h"
#include "runtime/launch/device_runtime.h"
#include "runtime/runtime.h"
#include "support/hash.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Handing work to another thread and back takes about this long.
enum { QUICK_NS = 40000, QUICK_STRAIGHT_THREADS = 4096, WORKSPACE_BYTES = 256 };

uint64_t launch_next_serial(struct context *context) {
    return context->runtime->observed ? context->runtime->launch_serial++ : 0;
}

struct host_launch launch_describe(struct launch_operation *operation,
                                   const struct work_order *order) {
    struct context *context = operation->operation.context;
    operation->launch.arguments = operation->arguments;
    operation->launch.services = context->services;
    return (struct host_launch){.call = &operation->operation.call,
                                .kernel = &operation->kernel->host,
                                .launch = &operation->launch,
                                .resources = &operation->resources,
                                .order = order,
                                .serial = operation->serial,
                                .cooperative = operation->options.cooperative,
                                .programmatic = operation->options.programmatic,
                                .reachable_devices =
                                    context->peers | 1U << context->device->ordinal};
}

static uint64_t blocks_of(const struct launch *launch) {
    return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}

static uint64_t threads_of(const struct launch *launch) {
    return min_u64(blocks_of(launch), UINT32_MAX) * launch->block[0] * launch->block[1] *
           launch->block[2];
}

// A hash of the shape and the arguments. Never 0.
static uint64_t fingerprint_of(const struct launch_operation *operation) {
    uint64_t hash = threads_of(&operation->launch), word;
    for (size_t at = 0; at < operation->launch.argument_bytes; at += sizeof word) {
        memcpy(&word, operation->arguments + at, sizeof word);
        hash = hash_spread(hash ^ hash >> 29) + word;
    }
    return (hash ^ hash >> 32) << 1 | 1;
}

static void show_progress(const struct launch *launch, uint64_t blocks_done, uint64_t elapsed_ns) {
    struct launch_operation *operation =
        (void *)((char *)launch - offsetof(struct launch_operation, launch));
    struct context *context = operation->operation.context;
    operation->showed_progress = true;
    progress_send(context->runtime->sink, launch->kernel, blocks_done, blocks_of(launch),
                  elapsed_ns);
}

// If the kernel cannot be compiled, launch_run says why.
static void learn_nature(struct context *context, struct module_kernel *kernel,
                         const struct launch *launch) {
    if (kernel->nature != KERNEL_UNKNOWN) return;
    struct error error;
    const struct abi_kernel *code = launch_prepare(context->runtime->workers, launch, &error);
    if (!code) return;
    struct abi_location start = code->start;
    char *words = last_kernel_line(launch->kernel, abi_string(code, start.file), start.line);
    const char *none = NULL;
    if (!atomic_compare_exchange_strong(&kernel->last_kernel, &none, words)) free(words);
    bool repeats = code->has_loops || code->has_stack;
    kernel->nature = code->polls ? KERNEL_POLLS : repeats ? KERNEL_LOOPS : KERNEL_STRAIGHT;
}

static enum work_pace launch_pace(struct stream_operation *base) {
    struct context *context = base->context;
    struct launch_operation *operation = (struct launch_operation *)base;
    const struct module_kernel *kernel = operation->kernel;
    operation->serial = launch_next_serial(context);
    enum kernel_nature nature = kernel->nature;
    // Observers' reports must not depend on which of two streams happens to be quicker.
    bool may_wait = nature == KERNEL_UNKNOWN ? kernel->might_poll : nature == KERNEL_POLLS;
    if (context->runtime->observed) return may_wait ? WORK_SLOW : WORK_QUICK;
    if (nature == KERNEL_UNKNOWN || may_wait || kernel->uses_device_runtime) return WORK_SLOW;
    if (nature == KERNEL_STRAIGHT && threads_of(&operation->launch) <= QUICK_STRAIGHT_THREADS)
        return WORK_QUICK;
    operation->fingerprint = fingerprint_of(operation);
    return operation->fingerprint == kernel->quick_launch ? WORK_QUICK : WORK_SLOW;
}

// Cooperative groups find their barrier's address in two %envreg registers.
static struct allocation *give_workspace(struct context *context, struct launch *launch) {
    struct allocation *workspace =
        memory_allocate(context->runtime->memory,
                        &(struct allocation){.size = WORKSPACE_BYTES, .kind = MEMORY_INTERNAL});
    if (!workspace) return NULL;
    memset(memory_translate(context->runtime->memory, workspace->address, WORKSPACE_BYTES), 0,
           WORKSPACE_BYTES);
    launch->environment[1] = (uint32_t)(workspace->address >> 32);
    launch->environment[2] = (uint32_t)workspace->address;
    return workspace;
}

static _Noreturn void die_of(int number) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    _exit(128 + number);
}

static void end_launch(const struct launch_operation *operation, enum launch_outcome outcome,
                       const struct launch_fault *fault) {
    struct context *context = operation->operation.context;
    if (operation->showed_progress) progress_end(context->runtime->sink);
    int signal = context->runtime->interrupting_signal;
    if (outcome != LAUNCH_DONE) {
        cuda_status none = cudaSuccess;
        if (atomic_compare_exchange_strong(&context->fault, &none, launch_error_of(outcome)) ||
            signal) {
            if (signal) services_flush(context->services);
            launch_report_fault(operation, outcome, fault);
        }
    }
    // A launch that finished first has no line to name. SIGKILL comes from runtime_stop_kernel, and
    // can wait for the next.
    if (signal && outcome == LAUNCH_DONE) runtime_tell_last_kernel(context->runtime);
    if (signal && (outcome != LAUNCH_DONE || signal != SIGKILL)) die_of(signal);
}

static void run_grid(struct launch_operation *operation, const struct work_order *order) {
    struct context *context = operation->operation.context;
    const struct host_observer *observer = &context->runtime->observer;
    struct host_launch described = launch_describe(operation, order);
    struct launch *launch = &operation->launch;
    launch->observer = NULL;
    launch->progress = context->runtime->settings->progress ? show_progress : NULL;
    struct allocation *workspace =
        operation->options.cooperative ? give_workspace(context, launch) : NULL;
    if (observer->launching) observer->launching(observer->context, &described);
    learn_nature(context, operation->kernel, launch);
    atomic_store_explicit(&context->runtime->last_kernel, operation->kernel->last_kernel,
                          memory_order_release);

    bool polls = operation->kernel->nature == KERNEL_POLLS;
    struct launch_fault fault;
    fault.error.message[0] = fault.error.help[0] = '\0';
    memset(&fault.file, 0, sizeof fault - offsetof(struct launch_fault, file));
    context->runtime->launches_running++;
    if (polls) context->runtime->launches_polling++;
    uint64_t start = now_ns();
    if (start < context->runtime->stop_launches_until_ns)
        runtime_interrupt(context->runtime, SIGKILL);
    if (context->runtime->settings->explains)
        launch->account = allocate_zeroed(1, sizeof *launch->account);
    enum launch_outcome outcome =
        observer->run_launch
            ? observer->run_launch(observer->context, context->runtime->workers, &described, &fault)
            : launch_run(context->runtime->workers, launch, &fault);
    uint64_t elapsed = now_ns() - start;
    if (polls) context->runtime->launches_polling--;
    context->runtime->launches_running--;

    if (launch->account) {
        if (outcome == LAUNCH_DONE) launch_send_account(operation, launch->account, elapsed);
        free(launch->account);
        launch->account = NULL;
    }
    if (operation->fingerprint)

        operation->kernel->quick_launch = elapsed < QUICK_NS ? operation->fingerprint : 0;
    if (observer->launched)
        observer->launched(observer->context, &described, outcome, &fault, elapsed);
    if (workspace) memory_free(context->runtime->memory, workspace);
    end_launch(operation, outcome, &fault);
}

static void run_launch(struct stream_operation *base, const struct work_order *order) {
    struct launch_operation *operation = (struct launch_operation *)base;
    if (operation->kernel->uses_device_runtime)
        device_runtime_run(operation, order, run_grid);
    else
        run_grid(operation, order);
}

static void announce(struct stream_operation *operation, struct host_submission submission) {
    const struct host_observer *observer = &operation->context->runtime->observer;
    struct host_launch launch = launch_describe((struct launch_operation *)operation, NULL);
    submission.launch = &launch;
    observer->submitting(observer->context, &submission);
}

const struct operation_kind launch_kind = {cudaGraphNodeTypeKernel, run_launch, launch_pace,
                                           .announce = announce};
