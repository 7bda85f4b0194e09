#include "check/memory/inputs.h"
#include "check/races/streams.h"

#include <stdatomic.h>
#include <stdlib.h>

// A map has one bit for each byte, in chunks that are made on first use.
enum { CHUNK_BYTES = 32 << 10, CHUNK_WORDS = CHUNK_BYTES / 64 };

static bool may_write_global(const struct watch *watch, const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    if (site->internal || (form->space != PTX_GENERIC && form->space != PTX_GLOBAL)) return false;
    if (site->variable >= 0 && !watch->facts[site_number(watch, site)].home) return false;
    switch (form->opcode) {
    case PTX_OP_ST:
    case PTX_OP_ATOM:
    case PTX_OP_RED: return true;
    case PTX_OP_CP: return form->space == PTX_GLOBAL;
    case PTX_OP_WMMA: return ptx_has(form, PTX_MOD_STORE);
    default: return false;
    }
}

static bool is_output(const struct inputs *inputs, const struct buffer *buffer) {
    FOR_EACH_ITEM (output, &inputs->outputs)
        if (*output == buffer) return true;
    return false;
}

void inputs_begin(struct watch *watch) {
    struct inputs *inputs = &watch->inputs;
    inputs->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (uint32_t i = 0; i < watch->kernel->sites.count; i++) {
        const struct buffer *home = watch->facts[i].home;
        enum ptx_opcode opcode = watch->sites[i].form.opcode;
        inputs->writes_arrays |= opcode == PTX_OP_SUST || opcode == PTX_OP_SURED;
        if (!may_write_global(watch, &watch->sites[i])) continue;
        inputs->writes_anywhere |= !home;
        if (home && !is_output(inputs, home)) LIST_PUSH(&watch->arena, &inputs->outputs, home);
    }
}

static struct input *find_input(struct inputs *inputs, struct buffer *buffer) {
    // No pointer leads into an array. The heap's blocks are too many and too small to gain.
    bool written = buffer->kind == MEMORY_ARRAY
                       ? inputs->writes_arrays
                       : inputs->writes_anywhere || is_output(inputs, buffer);
    if (written || !buffer->allocation) return NULL;
    pthread_mutex_lock(&inputs->lock);
    void **slot = map_slot(&inputs->arena, &inputs->by_buffer, (void *)&buffer, sizeof buffer);
    struct input *input = *slot;
    if (!input) {
        input = *slot = ARENA_NEW(&inputs->arena, struct input, 1);
        input->buffer = buffer;
        input->chunks = allocate_zeroed(buffer->size / CHUNK_BYTES + 1, sizeof *input->chunks);
        LIST_PUSH(&inputs->arena, &inputs->all, input);
    }
    pthread_mutex_unlock(&inputs->lock);
    return input;
}

struct input *input_of(struct watched_block *block, struct buffer *buffer) {
    struct recent_input *recent =
        &block->recent_inputs[buffer->serial % COUNT_OF(block->recent_inputs)];
    if (recent->buffer != buffer)
        *recent = (struct recent_input){buffer, find_input(&block->watch->inputs, buffer)};
    return recent->input;
}

static int by_serial(const void *left, const void *right) {
    uint64_t a = (*(struct input *const *)left)->buffer->serial;
    uint64_t b = (*(struct input *const *)right)->buffer->serial;
    return (a > b) - (a < b);
}

void inputs_sort(struct inputs *inputs) {
    if (inputs->all.count)
        qsort((void *)inputs->all.items, inputs->all.count, sizeof *inputs->all.items, by_serial);
}

static _Atomic uint64_t *add_chunk(_Atomic(_Atomic uint64_t *) *place) {
    _Atomic uint64_t *made = allocate_zeroed(CHUNK_WORDS, sizeof *made), *found = NULL;
    if (atomic_compare_exchange_strong(place, &found, made)) return made;
    free((void *)made);
    return found;
}

static inline void mark(struct input *input, uint64_t offset, uint64_t size) {
    for (uint64_t part; size; offset += part, size -= part) {
        part = min_u64(size, 64 - offset % 64);
        _Atomic uint64_t *chunk = input->chunks[offset / CHUNK_BYTES];
        if (!chunk) chunk = add_chunk(&input->chunks[offset / CHUNK_BYTES]);
        _Atomic uint64_t *word = &chunk[offset % CHUNK_BYTES / 64];
        uint64_t bits = UINT64_MAX >> (64 - part) << offset % 64;
        if ((atomic_load_explicit(word, memory_order_relaxed) & bits) == bits) continue;
        if (part == 64)
            atomic_store_explicit(word, bits, memory_order_relaxed);
        else
            atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
    }
}

void input_note_read(struct input *input, const struct warp_access *access,
                     const struct reach *reach) {
    const struct abi_site *first = input->first_site;
    while ((!first || access->site < first) &&
           !atomic_compare_exchange_weak(&input->first_site, &first, access->site))
        continue;
    uint64_t base = input->buffer->address, start = access->addresses[__builtin_ctz(reach->lanes)];
    uint64_t end = start + (reach->contiguous ? access->size * WARP_SIZE : 0);
    FOR_EACH_LANE (lane, reach->contiguous ? 0 : reach->lanes) {
        uint64_t address = access->addresses[lane];
        if (address - start > end - start) {
            mark(input, start - base, end - start);
            start = end = address;
        }
        end = max_u64(end, address + access->size);
    }
    mark(input, start - base, end - start);
}

static void add_word(struct spans *spans, uint64_t start, uint64_t bits) {
    while (bits) {
        unsigned first = (unsigned)__builtin_ctzll(bits);
        bits += UINT64_C(1) << first; // carries to just past the run
        spans_add(spans, start + first, start + (bits ? (unsigned)__builtin_ctzll(bits) : 64));
        bits &= bits - 1;
    }
}

struct spans input_finish(struct input *input) {
    struct spans spans = {0};
    for (uint64_t i = 0; i <= input->buffer->size / CHUNK_BYTES; i++) {
        const uint64_t *chunk = (const uint64_t *)input->chunks[i];
        for (uint64_t word = 0; chunk && word < CHUNK_WORDS && spans.count < FOOTPRINT_SPANS;
             word++)
            if (chunk[word]) add_word(&spans, i * CHUNK_BYTES + word * 64, chunk[word]);
        free((void *)chunk);
    }
    free((void *)input->chunks);
    return spans;
}
