// Work that writes a word of memory, or waits until one has a value.
#include "runtime/memory/memory.h"
#include "runtime/stream/calls.h"
#include "runtime/stream/streams.h"

#include <unistd.h>

enum { AT_LEAST, EQUAL, ANY_SET, ANY_CLEAR, CONDITION_BITS = 3, POLL_MICROSECONDS = 50 };

struct word_operation {
    struct stream_operation operation;
    struct host_region word;
    uint64_t value;
    size_t bytes;
    unsigned condition;
};

static void *place_of(const struct word_operation *work) {
    return memory_translate(work->operation.context->runtime->memory, work->word.address,
                            work->bytes);
}

static void run_write(struct stream_operation *operation, const struct work_order *order) {
    const struct word_operation *work = (struct word_operation *)operation;
    const struct host_observer *observer = &operation->context->runtime->observer;
    if (observer->setting)
        observer->setting(observer->context,
                          &(struct host_transfer){&operation->call, order, work->word,
                                                  .row_bytes = work->bytes, 1, 1});
    if (observer->signalling) observer->signalling(observer->context, order);
    if (work->bytes == sizeof(uint32_t))
        atomic_store((_Atomic uint32_t *)place_of(work), (uint32_t)work->value);
    else
        atomic_store((_Atomic uint64_t *)place_of(work), work->value);
}

static bool is_satisfied(const struct word_operation *work) {
    unsigned bits = 8 * (unsigned)work->bytes;
    uint64_t word = bits == 32 ? atomic_load((_Atomic uint32_t *)place_of(work))
                               : atomic_load((_Atomic uint64_t *)place_of(work));
    switch (work->condition) {
    case AT_LEAST: return sign_extend(word - work->value, bits) >= 0;
    case EQUAL: return word == work->value;
    case ANY_SET: return word & work->value;
    default: return low_bits(~(word | work->value), bits);
    }
}

static void run_wait(struct stream_operation *operation, const struct work_order *order) {
    struct runtime *runtime = operation->context->runtime;
    (void)order;
    runtime->launches_polling++;
    while (!is_satisfied((struct word_operation *)operation) && !operation->context->fault)
        usleep(POLL_MICROSECONDS);
    runtime->launches_polling--;
}

static enum work_pace wait_pace(struct stream_operation *operation) {
    (void)operation;
    return WORK_SLOW;
}

static const struct operation_kind write_kind = {cudaGraphNodeTypeEmpty, .run = run_write};
static const struct operation_kind wait_kind = {cudaGraphNodeTypeEmpty, run_wait,
                                                .pace = wait_pace};

static cuda_status submit(struct call *call, cudaStream_t stream, const struct operation_kind *kind,
                          struct word_operation given) {
    TRY(allocation_of_bytes(call, given.word.address, given.bytes, "word", &given.word.allocation));
    REQUIRE(given.word.allocation && given.word.address % given.bytes == 0,
            "the word is not aligned, or not CUDA's memory");
    struct word_operation *work = operation_create(call, kind, sizeof *work);
    given.operation = work->operation;
    *work = given;
    return submit_to(call, stream, &work->operation);
}

cuda_status runtime_stream_write_value(struct call *call, cudaStream_t stream, uint64_t address,
                                       uint64_t value, size_t bytes) {
    return submit(call, stream, &write_kind,
                  (struct word_operation){.word = {.address = address}, value, bytes});
}

cuda_status runtime_stream_wait_value(struct call *call, cudaStream_t stream, uint64_t address,
                                      uint64_t value, size_t bytes, unsigned condition) {
    return submit(call, stream, &wait_kind,
                  (struct word_operation){
                      .word = {.address = address}, value, bytes, condition & CONDITION_BITS});
}
