// What the runtime tells an observer of the host's side of a program.
//
// Any function may be null. Calls come from any thread, several at once, and none may call back
// into the runtime. Work in a stream is reported when it executes, with the call that submitted it.
#pragma once

#include "binary/resources.h"
#include "engine/launch.h"
#include "engine/memory.h"
#include "engine/order.h"
#include "protocol/stack.h"

// One call of the CUDA runtime.
struct host_call {
    const char *name;        // such as "cudaMemcpy"; a <<<launch>>> is "cudaLaunchKernel"
    struct host_stack stack; // empty unless `wants_stacks`
};

// A kernel of the program. It stays valid until the process ends.
struct host_kernel {
    const char *name;                             // as the PTX spells it
    const struct ptx_function *function;          // its parameters and launch bounds
    const struct ptx_variable *const *parameters; // as many as the function has, in order
    const struct ptx_text *texts;                 // the PTX that runs
    size_t text_count;
};

struct host_launch {
    const struct host_call *call;
    const struct host_kernel *kernel;
    // The shape and the arguments. `launching` may set its `observer` and `watch`.
    struct launch *launch;
    // With this launch's dynamic shared memory, and what cudaFuncSetAttribute has set.
    const struct kernel_resources *resources;
    const struct work_order *order; // null for a refused launch
    uint64_t serial;                // from 0, in the order of submission; refused ones count
    bool cooperative;
    bool programmatic;          // may start before the launch ahead of it has ended
    uint32_t reachable_devices; // a bit for its own and each peer
};

// One side of a copy: `slices` of `rows` of `row_bytes`.
struct host_region {
    uint64_t address, row_pitch, slice_pitch;
    struct allocation *allocation; // null for the host's pageable memory
};

static inline bool host_region_is_on_device(const struct host_region *region) {
    return region->allocation && region->allocation->kind <= MEMORY_MANAGED;
}

// A copy or a memset, already found to lie within its allocations.
struct host_transfer {
    const struct host_call *call;
    const struct work_order *order;
    struct host_region target, source; // a memset has no source
    uint64_t row_bytes, rows, slices;
    bool unpromised; // the call waited for it, which a GPU need not
    void *kept;      // what `keeping` returned
};

enum host_mistake {
    MISTAKE_OTHER,
    MISTAKE_OUT_OF_BOUNDS,   // a copy or a memset passes the end of `allocation`
    MISTAKE_FREED,           // `allocation` was freed before; needs a memory that remembers
    MISTAKE_INVALID_POINTER, // not the kind of pointer that the call takes
    MISTAKE_DIRECTION,       // the pointers contradict the cudaMemcpyKind
    MISTAKE_OUT_OF_MEMORY,
    MISTAKE_INVALID_LAUNCH,
};

// A call that returned an error of its own. Not reported: cudaErrorNotReady, and the error that
// every call repeats after a kernel's fault.
struct host_failure {
    const struct host_call *call;
    int code;
    const char *code_name; // such as "cudaErrorInvalidValue"
    enum host_mistake mistake;
    const struct error *error; // the cause in numbers, to follow "NAME failed: ", and the remedy
    uint64_t address, size;    // the argument at fault, or zeros
    struct allocation *allocation;    // at or near `address`, or null
    const struct host_launch *launch; // with MISTAKE_INVALID_LAUNCH; otherwise null
};

// Work that a call has just handed over: one of the two.
struct host_submission {
    const struct host_call *call;
    const struct host_launch *launch;
    const struct host_transfer *transfer;
    uint64_t capture; // that takes it, or zero
};

// What a library does with an array. It may leave unread a part, such as half of a triangle.
enum host_use { USE_READS, USE_READS_PART, USE_UPDATES, USE_WRITES };

struct streams;

struct host_observer {
    void *context;
    bool wants_stacks;
    bool wants_registers;  // worth running ptxas for, where the program has no machine code
    bool remembers_memory; // see struct memory_settings
    // The observer tells the user of refused launches and kernels' faults, so the runtime does not.
    // LAUNCH_UNSUPPORTED and LAUNCH_INTERRUPTED remain the runtime's to tell.
    bool reports_faults;

    // Before anything else. The arguments stay valid until the process ends.
    void (*started)(void *context, const struct heddle_device *device, struct memory *memory,
                    struct streams *streams);
    // Around each call. The program's stack ends at `frame`.
    void (*entering)(void *context, const void *frame);
    void (*returning)(void *context);

    // Of every kind. A variable has its initial value already, and `call` is what first used it.
    // Allocations that src/engine/instructions makes directly are not reported.
    // A graph's memory is allocated and freed again at each launch. Its node's making reports it as
    // allocated and then freed with a null `call`.
    void (*allocated)(void *context, const struct host_call *call, struct allocation *allocation);
    // After `allocated`, if the allocation is work in a stream.
    void (*allocated_in_stream)(void *context, struct allocation *allocation,
                                const struct work_order *order);
    // Just before it is freed. cudaDeviceReset frees everything.
    void (*freeing)(void *context, const struct host_call *call, struct allocation *allocation);
    // Before `freeing`, if the free is work in a stream.
    void (*freeing_in_stream)(void *context, const struct host_call *call,
                              struct allocation *allocation, const struct work_order *order);
    void (*submitting)(void *context, const struct host_submission *submission);
    void (*capturing)(void *context, uint64_t capture, bool begins);
    // A graph takes a copy, to make it later.
    void *(*keeping)(void *context, const struct host_transfer *transfer);
    // The work can tell the host that it has come so far: it is a callback, or writes a flag.
    void (*signalling)(void *context, const struct work_order *order);
    // Both just before the bytes move.
    void (*copying)(void *context, const struct host_transfer *transfer);
    void (*setting)(void *context, const struct host_transfer *transfer);

    // A library's call uses the transfer's target, which starts in an allocation. False skips the
    // call.
    bool (*accessing)(void *context, const struct host_transfer *used, const char *name,
                      enum host_use use);
    // Around launch_run, on the same thread. `fault` matters unless the outcome is LAUNCH_DONE.
    void (*launching)(void *context, const struct host_launch *launch);
    // Called in place of launch_run.
    enum launch_outcome (*run_launch)(void *context, struct workers *workers,
                                      const struct host_launch *launch, struct launch_fault *fault);
    void (*launched)(void *context, const struct host_launch *launch, enum launch_outcome outcome,
                     const struct launch_fault *fault, uint64_t elapsed_ns);

    void (*failed)(void *context, const struct host_failure *failure);
    // cudaGetLastError or cudaPeekAtLastError handed the program an error.
    void (*error_read)(void *context, const struct host_call *call, int code);

    // Once, when the process exits: after static destructors, and after the streams have drained.
    void (*exiting)(void *context, int status);
};
