#include "check/host/guards.h"

#include "check/findings/phrases.h"
#include "check/host/libc_hooks.h"
#include "check/races/streams.h"
#include "engine/streams.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    HOST_PAGE = 4096,
    MOST_RUNS = 128, // of pages, for one footprint: the system limits a process's mappings
    MOST_RETRIES = 64,
    TRAP_FLAG = 0x100,
    FAULT_WRITES = 2,
    // Steps over harmless accesses are rationed, since each costs two signals.
    FREE_STEPS = 20000,
    NS_PER_STEP = 400000,
};

// Signal handlers and the C library's hooks have no context.
static struct checker *guarded;
static struct sigaction program_fault, program_trap;
static _Thread_local struct {
    struct buffer *buffers[4]; // open for one instruction
    uint64_t pages[4];
    unsigned count, retries;
    uint64_t unexplained; // the address of the last fault that met no guard
    bool is_lending, can_fault;
} stepping __attribute__((tls_model("initial-exec")));

static bool is_queued(const struct checker *checker, const struct footprint *work) {
    return !work->host_raced && !work_follows(&checker->guards.known, work->stream, work->position);
}

static bool contains(struct span span, uint64_t address) {
    return address - span.start < span.end - span.start;
}

// The ends of registered memory share their pages with anything, even with Heddle's own data.
static struct span pages_of(const struct buffer *buffer) {
    uint64_t end = buffer->address + buffer->size;
    if (buffer->kind == MEMORY_REGISTERED)
        return (struct span){round_up(buffer->address, HOST_PAGE), end / HOST_PAGE * HOST_PAGE};
    return (struct span){buffer->address / HOST_PAGE * HOST_PAGE, round_up(end, HOST_PAGE)};
}

static void protect(struct buffer *buffer, struct span pages, struct span within, int protection) {
    pages = (struct span){max_u64(pages.start, within.start), min_u64(pages.end, within.end)};
    if (pages.start >= pages.end) return;
    mprotect((void *)pages.start, pages.end - pages.start, protection);
    struct span *hull = &buffer->guard.pages;
    *hull = (struct span){hull->end ? min_u64(hull->start, pages.start) : pages.start,
                          max_u64(hull->end, pages.end)};
}

static void protect_spans(struct buffer *buffer, const struct spans *spans, struct span within,
                          int protection) {
    struct span run = {0};
    unsigned runs = 0;
    FOR_EACH_ITEM (span, spans) {
        uint64_t start = (buffer->address + span->start) / HOST_PAGE * HOST_PAGE;
        if (start > run.end) {
            if (++runs > MOST_RUNS) break;
            protect(buffer, run, within, protection);
            run.start = start;
        }
        run.end = round_up(buffer->address + span->end, HOST_PAGE);
    }
    protect(buffer, run, within, protection);
}

// A strong read polls for the host's write.
static void close_pages(struct checker *checker, struct buffer *buffer, struct span within) {
    static const enum access_class classes[] = {WEAK_READ, WEAK_WRITE, STRONG_WRITE};
    for (size_t i = 0; i < COUNT_OF(classes) && !buffer->guard.loans; i++)
        FOR_EACH_ITEM (work, &buffer->footprints)
            if (is_queued(checker, *work))
                protect_spans(buffer, &(*work)->touched[classes[i]], within,
                              class_writes(classes[i]) ? PROT_NONE : PROT_READ);
}

static void mark_stale(struct checker *checker, struct buffer *buffer) {
    if (!buffer->guard.is_stale) LIST_PUSH(NULL, &checker->guards.stale, buffer);
    buffer->guard.is_stale = true;
}

static void open_pages(struct checker *checker, struct buffer *buffer) {
    struct span pages = buffer->guard.pages;
    if (pages.end) mprotect((void *)pages.start, pages.end - pages.start, PROT_READ | PROT_WRITE);
    buffer->guard.pages = (struct span){0};
    mark_stale(checker, buffer);
}

static void report(struct checker *checker, struct buffer *buffer, struct footprint *work,
                   enum access_class class, const char *verb, struct span bytes,
                   const struct host_stack *stack) {
    struct finding *finding = finding_create(FINDING_HOST_RACE, SEVERITY_ERROR);
    uint32_t size = work->element_size ? work->element_size : 1;
    bytes = (struct span){bytes.start / size * size, round_up(bytes.end, size)};
    finding->kernel = work->launch.kernel;
    text_format(&finding->message, "the host %s %s of %s while %s may still be %s there", verb,
                phrase_elements(bytes, work->element_size).text, phrase_buffer(buffer, 0).text,
                phrase_work(checker, work).text, class_writes(class) ? "writing" : "reading");
    text_format(&finding->help,
                "%s returns before its work is done: first call cudaStreamSynchronize, "
                "cudaEventSynchronize or cudaDeviceSynchronize",
                work->call ? work->call : "a launch");
    finding_locate(finding, (struct location){.stack = stack}, "the host %s it here", verb);
    finding_locate(finding, (struct location){.stack = work->launch.stack},
                   "nothing has waited for this");
    if (work->line.line) finding_locate(finding, work->line, "the kernel uses it here");
    finding_locate_buffer(finding, buffer);
    checker_report(checker, finding);
    work->host_raced = true;
    open_pages(checker, buffer);
}

struct conflict {
    struct footprint *work; // null if there is none
    enum access_class class;
    struct span bytes;
};

static struct conflict find_conflict(const struct checker *checker, const struct buffer *buffer,
                                     uint64_t address, uint64_t size, bool writes) {
    struct span offsets = {max_u64(address, buffer->address) - buffer->address,
                           address + size - buffer->address};
    struct conflict conflict = {0};
    if (address + size <= buffer->address) return conflict;
    FOR_EACH_ITEM (work, &buffer->footprints) {
        for (enum access_class class = 0; class < CLASS_COUNT && is_queued(checker, *work);
             class ++) {
            if (class == STRONG_READ || !(writes || class_writes(class))) continue;
            if (spans_overlap(&(*work)->touched[class], &(struct spans){&offsets, 1, 1},
                              &conflict.bytes))
                conflict.work = *work, conflict.class = class;
        }
    }
    return conflict;
}

static struct buffer *buffer_guarding(const struct checker *checker, uint64_t address) {
    struct allocation *allocation = memory_find(checker->memory, address);
    if (!allocation) allocation = memory_nearest(checker->memory, address);
    struct buffer *buffer = allocation ? allocation->state : NULL;
    return buffer && contains(buffer->guard.pages, address) ? buffer : NULL;
}

static void step_over(struct checker *checker, struct buffer *buffer, uint64_t address,
                      ucontext_t *context) {
    uint64_t ration = FREE_STEPS + (now_ns() - checker->guards.start_ns) / NS_PER_STEP;
    if (stepping.count == COUNT_OF(stepping.pages) || checker->guards.steps >= ration ||
        sigismember(&context->uc_sigmask, SIGTRAP))
        return;
    checker->guards.steps++;
    stepping.buffers[stepping.count] = buffer;
    stepping.pages[stepping.count++] = address / HOST_PAGE * HOST_PAGE;
    context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

// Returns whether the access may be tried again.
static bool handle_fault(struct checker *checker, uint64_t address, ucontext_t *context) {
    struct buffer *buffer = buffer_guarding(checker, address);
    if (!buffer) {
        if (memory_is_device_address(checker->memory, address) ||
            !memory_find(checker->memory, address))
            return false;
        // Another thread may have lifted the guard just now, and may do so again.
        stepping.retries = stepping.unexplained == address ? stepping.retries + 1 : 0;
        stepping.unexplained = address;
        return stepping.retries < MOST_RETRIES;
    }
    stepping.unexplained = 0;
    if (thread_works_for_device) {
        open_pages(checker, buffer);
        return true;
    }
    bool writes = context->uc_mcontext.gregs[REG_ERR] & FAULT_WRITES;
    struct conflict conflict = find_conflict(checker, buffer, address, 1, writes);
    if (conflict.work) {
        struct host_stack stack;
        host_stack_capture_fault(&stack, context);
        report(checker, buffer, conflict.work, conflict.class, writes ? "writes" : "reads",
               conflict.bytes, &stack);
        close_pages(checker, buffer, pages_of(buffer));
        return true;
    }
    step_over(checker, buffer, address, context);
    mprotect((void *)(address / HOST_PAGE * HOST_PAGE), HOST_PAGE, PROT_READ | PROT_WRITE);
    return true;
}

static void pass_on(const struct sigaction *action, int number, siginfo_t *details, void *context) {
    if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, details, context);
    } else if (action->sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (action->sa_handler != SIG_IGN) {
        action->sa_handler(number);
    }
}

static void on_fault(int number, siginfo_t *details, void *context) {
    int cause = errno;
    bool handled = false;
    if (details->si_code == SEGV_ACCERR) {
        checker_lock(guarded);
        handled = handle_fault(guarded, (uintptr_t)details->si_addr, context);
        checker_unlock(guarded);
    }
    errno = cause;
    if (!handled) pass_on(&program_fault, number, details, context);
}

static void on_trap(int number, siginfo_t *details, void *context) {
    if (!stepping.count) {
        pass_on(&program_trap, number, details, context);
        return;
    }
    int cause = errno;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    checker_lock(guarded);
    while (stepping.count) {
        struct buffer *buffer = stepping.buffers[--stepping.count];
        uint64_t page = stepping.pages[stepping.count];
        if (buffer->guard.pages.end)
            close_pages(guarded, buffer, (struct span){page, page + HOST_PAGE});
    }
    checker_unlock(guarded);
    errno = cause;
}

// The program may have installed a handler of its own since the last time.
static void take_signal(int number, void (*handler)(int, siginfo_t *, void *),
                        struct sigaction *programs) {
    struct sigaction old, own = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (sigaction(number, &own, &old) == 0 && old.sa_sigaction != handler) *programs = old;
}

static void *lend(const void *bytes, size_t size, bool writes) {
    struct checker *checker = guarded;
    if (stepping.is_lending || !size) return NULL;
    stepping.is_lending = true; // reports are written too
    struct allocation *allocation = memory_find(checker->memory, (uintptr_t)bytes);
    struct buffer *buffer =
        allocation && memory_is_host_visible(allocation->kind) && !allocation->freed
            ? buffer_of(checker, allocation)
            : NULL;
    if (buffer) {
        checker_lock(checker);
        struct conflict conflict = find_conflict(checker, buffer, (uintptr_t)bytes, size, writes);
        struct host_stack stack;
        if (conflict.work && !thread_works_for_device) {
            host_stack_capture(&stack);
            report(checker, buffer, conflict.work, conflict.class, writes ? "writes" : "reads",
                   conflict.bytes, &stack);
        }
        buffer->guard.loans++;
        open_pages(checker, buffer);
        checker_unlock(checker);
    }
    stepping.is_lending = false;
    return buffer;
}

static void take_back(void *loan) {
    struct buffer *buffer = loan;
    checker_lock(guarded);
    buffer->guard.loans--;
    if (!buffer->freed && !guarded->guards.has_ended)
        close_pages(guarded, buffer, pages_of(buffer));
    mark_stale(guarded, buffer);
    checker_unlock(guarded);
}

void guards_start(struct checker *checker) {
    guarded = checker;
    checker->guards.start_ns = now_ns();
    checker->libc_hooks = dlsym(RTLD_DEFAULT, LIBC_HOOKS_SYMBOL);
}

void guards_enter(void) {
    if (stepping.can_fault) return;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    stepping.can_fault = pthread_sigmask(SIG_UNBLOCK, &faults, NULL) == 0;
}

void guards_note(struct checker *checker, struct buffer *buffer) {
    // Without the hooks, a system call would fail on a guard.
    if (!memory_is_host_visible(buffer->kind) || !checker->libc_hooks) return;
    checker->libc_hooks->take_back = take_back;
    checker->libc_hooks->lend = lend;
    checker->guards.is_needed = true;
    mark_stale(checker, buffer);
}

void guards_forget(struct checker *checker, struct buffer *buffer) {
    if (buffer->guard.pages.end) open_pages(checker, buffer);
}

void guards_release(struct checker *checker, const struct work_order *order) {
    order_join(&checker->guards.known, order);
    guards_settle(checker);
}

void guards_check_free(struct checker *checker, struct buffer *buffer,
                       const struct host_stack *stack) {
    struct conflict conflict = find_conflict(checker, buffer, buffer->address, buffer->size, true);
    if (conflict.work)
        report(checker, buffer, conflict.work, conflict.class, "frees", conflict.bytes, stack);
    FOR_EACH_ITEM (work, &buffer->footprints) (*work)->host_raced = true;
}

static uint32_t count_queued(const struct checker *checker, const struct buffer *buffer) {
    uint32_t count = 0;
    FOR_EACH_ITEM (work, &buffer->footprints) count += is_queued(checker, *work);
    return count;
}

static void find_stale(struct checker *checker) {
    struct host_guards *guards = &checker->guards;
    size_t kept = 0;
    FOR_EACH_ITEM (item, &guards->closed) {
        struct buffer *buffer = *item;
        if (count_queued(checker, buffer) != buffer->guard.queued) mark_stale(checker, buffer);
        buffer->guard.is_listed = !buffer->guard.is_stale;
        if (buffer->guard.is_listed) guards->closed.items[kept++] = buffer;
    }
    guards->closed.count = kept;
}

void guards_settle(struct checker *checker) {
    struct host_guards *guards = &checker->guards;
    if (!guards->is_needed) return;
    struct work_order known = streams_known(checker->streams);
    checker_lock(checker);
    order_join(&guards->known, &known);
    if (guards->known.follows != guards->settled.follows) {
        find_stale(checker);
        order_release(&guards->settled);
        guards->settled = order_copy(&guards->known);
    }
    if (guards->stale.count) {
        take_signal(SIGSEGV, on_fault, &program_fault);
        take_signal(SIGTRAP, on_trap, &program_trap);
    }
    for (; guards->stale.count; guards->stale.count--) {
        struct buffer *buffer = guards->stale.items[guards->stale.count - 1];
        open_pages(checker, buffer);
        buffer->guard.is_stale = false;
        buffer->guard.queued =
            buffer->freed || guards->has_ended ? 0 : count_queued(checker, buffer);
        if (!buffer->guard.queued) continue;
        close_pages(checker, buffer, pages_of(buffer));
        if (!buffer->guard.is_listed) LIST_PUSH(NULL, &guards->closed, buffer);
        buffer->guard.is_listed = true;
    }
    checker_unlock(checker);
    order_release(&known);
}

void guards_end(struct checker *checker) {
    checker->guards.has_ended = true;
    FOR_EACH_ITEM (buffer, &checker->guards.closed) guards_forget(checker, *buffer);
}
