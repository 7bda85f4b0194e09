#include "preload/signals.h"

#include "protocol/diagnostic.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE_FAULT_WRITES = 2, FAULT_REPORT_SECONDS = 10 };

static struct runtime *runtime;

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number, siginfo_t *details, void *context) {
    (void)details, (void)context;
    if (!runtime_interrupt(runtime, number)) end_by(number);
}

// The command asks which kernel is running just before it stops the program.
static void on_question(int number, siginfo_t *details, void *context) {
    (void)number, (void)context;
    if (details->si_code == SI_USER && details->si_pid != getpid()) runtime_stop_kernel(runtime);
}

static void report_fault(uint64_t address, const struct allocation *allocation,
                         const ucontext_t *context) {
    char message[200];
    const char *access =
        context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITES ? "writes" : "reads";
    if (allocation)
        snprintf(message, sizeof message,
                 "host code %s byte %" PRIu64 " of a %" PRIu64 "-byte allocation in device memory",
                 access, address - allocation->address, allocation->size);
    else
        snprintf(message, sizeof message, "host code %s device memory", access);
    struct host_stack stack;
    host_stack_capture_fault(&stack, context);
    diagnostic_send(runtime->sink,
                    &(struct diagnostic){.severity = SEVERITY_ERROR,
                                         .kind = "invalid-pointer",
                                         .message = message,
                                         .help = "only kernels can use a pointer from cudaMalloc: "
                                                 "copy with cudaMemcpy, or use cudaMallocManaged",
                                         .locations = {{.stack = &stack}}});
}

static void on_fault(int number, siginfo_t *details, void *context) {
    struct memory *memory = runtime->memory;
    uint64_t address = (uintptr_t)details->si_addr;
    if (details->si_code > 0 && memory && memory_is_device_address(memory, address)) {
        // The report allocates. Should the fault have struck inside the allocator, do not hang.
        signal(SIGALRM, SIG_DFL);
        alarm(FAULT_REPORT_SECONDS);
        report_fault(address, memory_find(memory, address), context);
    }
    end_by(number);
}

static void handle_if_free(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action = (struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, NULL);
}

void signals_install(struct runtime *interrupted) {
    runtime = interrupted;
    handle_if_free(SIGINT, on_interrupt);
    handle_if_free(SIGTERM, on_interrupt);
    handle_if_free(CHANNEL_SIGNAL, on_question);
    handle_if_free(SIGSEGV, on_fault);
}
