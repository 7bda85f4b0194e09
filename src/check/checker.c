#include "check/checker.h"
#include "check/host/guards.h"
#include "check/races/streams.h"
#include "engine/instructions/services.h"

#include <stdlib.h>
#include <string.h>

void checker_lock(struct checker *checker) {
    pthread_mutex_lock(&checker->lock);
}

void checker_unlock(struct checker *checker) {
    pthread_mutex_unlock(&checker->lock);
}

static const void *keep(struct checker *checker, struct map *map, const void *bytes, size_t size) {
    checker_lock(checker);
    void **slot = map_slot(&checker->arena, map, bytes, size);
    if (!*slot) *slot = arena_copy(&checker->arena, bytes, 1, size);
    const void *kept = *slot;
    checker_unlock(checker);
    return kept;
}

const struct host_stack *checker_keep_stack(struct checker *checker,
                                            const struct host_stack *stack) {
    struct host_stack plain; // with its padding cleared, since it is a key
    memset(&plain, 0, sizeof plain);
    plain.count = stack->count;
    plain.script = stack->script;
    memcpy((void *)plain.frames, (const void *)stack->frames, stack->count * sizeof *stack->frames);
    return keep(checker, &checker->stacks, &plain, sizeof plain);
}

struct location checker_keep_location(struct checker *checker, struct location location) {
    if (location.file)
        location.file = keep(checker, &checker->strings, location.file, strlen(location.file) + 1);
    return location;
}

struct launch_name checker_name_launch(struct checker *checker, const struct host_launch *launch) {
    struct launch_name name = {.kernel = launch->kernel->name,
                               .stack = checker_keep_stack(checker, &launch->call->stack)};
    memcpy(name.grid, launch->launch->grid, sizeof name.grid);
    memcpy(name.block, launch->launch->block, sizeof name.block);
    return name;
}

void checker_count_launch(struct checker *checker, const char *fate) {
    struct text line = {0};
    record_begin(&line, "launch");
    record_add(&line, "fate", fate);
    sink_send(checker->sink, &line);
}

void checker_report(struct checker *checker, struct finding *finding) {
    checker_lock(checker);
    outbox_send(&checker->outbox, finding);
    checker_unlock(checker);
    finding_destroy(finding);
}

static struct buffer *create_buffer(struct checker *checker, uint64_t address, uint64_t size,
                                    enum memory_kind kind) {
    struct buffer *buffer = ARENA_NEW(&checker->arena, struct buffer, 1);
    buffer->address = address;
    buffer->size = size;
    buffer->kind = kind;
    buffer->serial = ++checker->serial;
    // Variables start as zeros, and the host writes what it can see without telling anyone.
    if (kind == MEMORY_DEVICE || kind == MEMORY_ARRAY) written_create(&buffer->written, size);
    return buffer;
}

struct buffer *buffer_of(struct checker *checker, struct allocation *allocation) {
    struct buffer *buffer = __atomic_load_n(&allocation->state, __ATOMIC_ACQUIRE);
    if (buffer) return buffer;
    checker_lock(checker);
    buffer = allocation->state;
    if (!buffer) {
        buffer = create_buffer(checker, allocation->address, allocation->size, allocation->kind);
        buffer->allocation = allocation;
        __atomic_store_n(&allocation->state, buffer, __ATOMIC_RELEASE);
    }
    checker_unlock(checker);
    return buffer;
}

static struct buffer *heap_buffer(struct interval *interval) {
    return interval ? (struct buffer *)((char *)interval - offsetof(struct buffer, in_heap)) : NULL;
}

struct buffer *buffer_add_to_heap(struct checker *checker, uint64_t address, uint64_t size) {
    checker_lock(checker);
    for (struct interval *old;
         (old = interval_at_or_before(checker->heap, address + size - 1)) && old->end > address;) {
        heap_buffer(old)->freed = true;
        interval_remove(&checker->heap, old);
    }
    struct buffer *buffer = create_buffer(checker, address, size, MEMORY_DEVICE);
    buffer->made_by = "malloc";
    buffer->in_heap = (struct interval){.start = address, .end = address + size};
    interval_insert(&checker->heap, &buffer->in_heap);
    checker_unlock(checker);
    return buffer;
}

static struct buffer *near_in_heap(struct checker *checker, enum heap_place place, uint64_t address,
                                   struct span block) {
    checker_lock(checker);
    struct buffer *buffer = heap_buffer(interval_at_or_before(checker->heap, address));
    bool known = buffer && !buffer->freed && buffer->address == block.start;
    if (place == HEAP_IN_BLOCK && !known) { // from a launch that was not checked
        buffer = buffer_add_to_heap(checker, block.start, block.end - block.start);
        buffer->excused = true;
    }
    if (!buffer) buffer = heap_buffer(interval_after(checker->heap, address));
    checker_unlock(checker);
    return buffer;
}

struct buffer *buffer_near(struct checker *checker, struct device_services *services,
                           uint64_t address) {
    struct allocation *allocation = memory_nearest(checker->memory, address);
    if (!allocation) return NULL;
    if (allocation->kind == MEMORY_INTERNAL && services) {
        uint64_t start, size;
        enum heap_place place = services_find_heap_block(services, address, 1, &start, &size);
        if (place != HEAP_ELSEWHERE)
            return near_in_heap(checker, place, address, (struct span){start, start + size});
    }
    return buffer_of(checker, allocation);
}

void writer_destroy(struct writer *writer) {
    if (!writer) return;
    spans_release(&writer->stored);
    free(writer->contested);
    free(writer);
}

void buffers_sweep(struct checker *checker) {
    checker_lock(checker);
    while (!checker->running && checker->doomed.count) {
        struct buffer *buffer = checker->doomed.items[--checker->doomed.count];
        written_release(&buffer->written);
        writer_destroy(buffer->writer);
        buffer->writer = NULL;
        streams_forget(buffer);
    }
    checker_unlock(checker);
}

void buffer_free(struct checker *checker, struct buffer *buffer, struct location where) {
    checker_lock(checker);
    if (!buffer->freed) {
        buffer->ended = where;
        buffer->freed = true;
        guards_forget(checker, buffer);
        LIST_PUSH(NULL, &checker->doomed, buffer);
    }
    buffers_sweep(checker);
    checker_unlock(checker);
}

bool buffer_is_excused(const struct checker *checker, const struct buffer *buffer) {
    return buffer->excused || buffer->serial <= checker->unwatched_upto;
}

void buffers_of_arguments(struct checker *checker, const struct host_launch *launch,
                          void (*visit)(void *context, struct buffer *buffer, uint32_t argument),
                          void *context) {
    const char *bytes = launch->launch->arguments;
    for (uint32_t i = 0; bytes && i < launch->kernel->function->parameters.count; i++) {
        const struct ptx_variable *parameter = launch->kernel->parameters[i];
        uint64_t pointer, end = parameter->offset + parameter->size;
        for (uint64_t at = round_up(parameter->offset, 8); at + sizeof pointer <= end; at += 8) {
            memcpy(&pointer, bytes + at, sizeof pointer);
            struct allocation *allocation = memory_find(checker->memory, pointer);
            if (allocation) visit(context, buffer_of(checker, allocation), i + 1);
        }
    }
}

struct spans transfer_spans(const struct host_transfer *transfer, const struct host_region *region,
                            const struct buffer *buffer) {
    struct spans spans = {0};
    for (uint64_t slice = 0; slice < transfer->slices; slice++) {
        for (uint64_t row = 0; row < transfer->rows; row++) {
            uint64_t start = region_offset(region, buffer, slice, row);
            spans_add(&spans, start, start + transfer->row_bytes);
        }
    }
    return spans;
}
