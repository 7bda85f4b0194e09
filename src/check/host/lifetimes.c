#include "check/host/lifetimes.h"

#include "check/host/guards.h"
#include "check/host/libc_hooks.h"

// The first byte of memory that something keeps a pointer to.
struct kept_byte {
    struct interval place;
    struct buffer *registered;
    const struct host_stack *_Atomic freed;
};

// The hook in `free` has no context. Nothing is freed under this lock.
static struct checker *_Atomic keeper;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct interval *kept_bytes;

static _Thread_local struct {
    uint64_t frame; // of the latest call
    struct span stack;
} thread __attribute__((tls_model("initial-exec")));

void lifetimes_entering(void *context, const void *frame) {
    (void)context;
    thread.frame = (uintptr_t)frame;
    guards_enter();
}

static struct kept_byte *take_kept_byte(uint64_t start, uint64_t end) {
    pthread_mutex_lock(&lock);
    struct interval *found = interval_at_or_before(kept_bytes, end - 1);
    if (found && found->start < start) found = NULL;
    if (found) interval_remove(&kept_bytes, found);
    pthread_mutex_unlock(&lock);
    return (struct kept_byte *)found;
}

static void freeing(const void *block, size_t size) {
    for (struct kept_byte *kept;
         (kept = take_kept_byte((uintptr_t)block, (uintptr_t)block + size));) {
        struct host_stack stack;
        host_stack_capture(&stack);
        kept->freed = checker_keep_stack(keeper, &stack);
        checker_lock(keeper);
        if (kept->registered && !kept->registered->freed)
            guards_check_free(keeper, kept->registered, &stack);
        checker_unlock(keeper);
    }
}

static struct kept_byte *keep(struct checker *checker, uint64_t address) {
    keeper = checker;
    if (checker->libc_hooks) checker->libc_hooks->freeing = freeing;
    pthread_mutex_lock(&lock);
    struct kept_byte *kept = (struct kept_byte *)interval_at_or_before(kept_bytes, address);
    if (!kept || kept->place.start != address) {
        kept = allocate_zeroed(1, sizeof *kept);
        kept->place = (struct interval){.start = address, .end = address + 1};
        interval_insert(&kept_bytes, &kept->place);
    }
    pthread_mutex_unlock(&lock);
    return kept;
}

void lifetimes_note_registered(struct checker *checker, struct buffer *buffer) {
    keep(checker, buffer->address)->registered = buffer;
}

// Zero if both sides are CUDA's memory.
static uint64_t pageable_address(const struct host_transfer *transfer) {
    if (!transfer->source.allocation) return transfer->source.address;
    return transfer->target.allocation ? 0 : transfer->target.address;
}

void *lifetimes_keeping(void *context, const struct host_transfer *transfer) {
    return pageable_address(transfer) ? keep(context, pageable_address(transfer)) : NULL;
}

// Whether the address is on this thread's stack, past the program's last frame.
static bool is_in_dead_frame(uint64_t address) {
    pthread_attr_t attributes;
    if (!thread.stack.end && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low;
        size_t size;
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        thread.stack = (struct span){(uintptr_t)low, (uintptr_t)low + size};
    }
    return address >= thread.stack.start && address < thread.frame &&
           thread.frame < thread.stack.end;
}

void lifetimes_check_copy(struct checker *checker, const struct host_transfer *transfer) {
    const struct kept_byte *kept = transfer->kept;
    if (!kept || (!kept->freed && !is_in_dead_frame(kept->place.start))) return;
    struct finding *finding = finding_create(FINDING_USE_AFTER_FREE, SEVERITY_ERROR);
    text_format(&finding->message, "a graph's copy %s host memory %s",
                transfer->source.allocation ? "writes" : "reads",
                kept->freed ? "after it was freed" : "in a function that has returned");
    text_add(&finding->help, "a graph keeps the address and copies at each launch: keep the memory "
                             "for as long as the graph is launched");
    finding_locate(finding, (struct location){.stack = &transfer->call->stack},
                   "added to the graph here");
    if (kept->freed) finding_locate(finding, (struct location){.stack = kept->freed}, "freed here");
    checker_report(checker, finding);
}
