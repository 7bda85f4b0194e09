#include "check/findings/phrases.h"
#include "support/demangle.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct phrase phrase_format(const char *format, ...) {
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static struct phrase join_axes(struct heddle_shape extent, struct heddle_shape values,
                               const char *open, const char *between, const char *close) {
    if (extent.z != 1)
        return phrase_format("%s%" PRIu64 "%s%" PRIu64 "%s%" PRIu64 "%s", open, values.x, between,
                             values.y, between, values.z, close);
    if (extent.y != 1)
        return phrase_format("%s%" PRIu64 "%s%" PRIu64 "%s", open, values.x, between, values.y,
                             close);
    return phrase_format("%" PRIu64, values.x);
}

struct phrase phrase_position(const uint32_t extent[3], uint64_t index) {
    struct heddle_shape shape = heddle_shape_from(extent);
    return join_axes(shape, heddle_unflatten(shape, index), "(", ", ", ")");
}

struct phrase phrase_shape(struct heddle_shape shape) {
    return phrase_format("%s", units_dim3(shape.x, shape.y, shape.z).text);
}

struct phrase phrase_extent(const uint32_t extent[3]) {
    return join_axes(heddle_shape_from(extent), heddle_shape_from(extent), "", "x", "");
}

static const char *short_kernel_name(struct checker *checker, const char *kernel) {
    checker_lock(checker);
    void **slot = map_slot(&checker->arena, &checker->kernel_names, kernel, strlen(kernel));
    if (!*slot)
        *slot = (void *)demangle_brief(&checker->arena, demangle_kernel(&checker->arena, kernel));
    const char *name = *slot;
    checker_unlock(checker);
    return name;
}

struct phrase phrase_launch(struct checker *checker, const struct launch_name *launch) {
    if (launch->is_python)
        return phrase_format("%.150s[%s, %s]", short_kernel_name(checker, launch->kernel),
                             join_axes(heddle_shape_from(launch->grid),
                                       heddle_shape_from(launch->grid), "(", ", ", ")")
                                 .text,
                             join_axes(heddle_shape_from(launch->block),
                                       heddle_shape_from(launch->block), "(", ", ", ")")
                                 .text);
    return phrase_format("%.150s<<<%s, %s>>>", short_kernel_name(checker, launch->kernel),
                         phrase_shape(heddle_shape_from(launch->grid)).text,
                         phrase_shape(heddle_shape_from(launch->block)).text);
}

struct phrase phrase_thread(const struct launch_name *launch, uint64_t block, uint32_t thread) {
    struct phrase position = phrase_position(launch->block, thread);
    if (extent_count(launch->grid) == 1) return phrase_format("thread %s", position.text);
    return phrase_format("thread %s of block %s", position.text,
                         phrase_position(launch->grid, block).text);
}

struct phrase phrase_lanes(uint32_t mask) {
    struct phrase phrase = phrase_format("lane%s", plural((unsigned)__builtin_popcount(mask)));
    const char *separator = " ";
    for (uint64_t rest = mask; rest; separator = ", ") {
        int first = __builtin_ctzll(rest), length = __builtin_ctzll(~(rest >> first));
        phrase = phrase_format("%s%s%d", phrase.text, separator, first);
        if (length > 1) phrase = phrase_format("%s to %d", phrase.text, first + length - 1);
        rest &= UINT64_MAX << (first + length);
    }
    return phrase;
}

struct phrase phrase_indices(uint32_t indices, const char *conjunction) {
    struct phrase phrase = {""};
    for (int bit = 5; bit >= 0; bit--) {
        int index = bit / 3 * 3 + 2 - bit % 3;
        if (!(indices >> index & 1)) continue;
        indices &= ~(1u << index);
        const char *separator = !*phrase.text ? "" : indices ? ", " : conjunction;
        phrase = phrase_format("%s%s%s.%c", phrase.text, separator,
                               index < 3 ? "threadIdx" : "blockIdx", "xyz"[index % 3]);
    }
    return phrase;
}

// A mangled variable ends with the length of its own name and that name, then perhaps an E that
// closes a namespace or a number that tells namesakes apart.
struct phrase phrase_variable(const char *name) {
    for (const char *at = name + strlen(name); strncmp(name, "_Z", 2) == 0 && --at > name;) {
        if (!isdigit((unsigned char)*at) || *at == '0') continue;
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (length > strlen(start)) continue;
        const char *rest = start + length;
        bool numbered = rest[0] == '_' && rest[strspn(rest, "_0123456789")] == '\0';
        if (!*rest || strcmp(rest, "E") == 0 || numbered)
            return phrase_format("%.*s", (int)length, start);
    }
    return phrase_format("%s", name);
}

struct phrase phrase_buffer(const struct buffer *buffer, uint32_t argument) {
    if (!buffer->allocation) return phrase_format("a block from malloc");
    if (buffer->allocation->name) return phrase_variable(buffer->allocation->name);
    if (buffer->kind == MEMORY_ARRAY) return phrase_format("a CUDA array");
    return argument ? phrase_format("argument %u", argument) : phrase_format("an allocation");
}

struct phrase phrase_elements(struct span offsets, uint32_t element_size) {
    bool whole =
        element_size && offsets.start % element_size == 0 && offsets.end % element_size == 0;
    uint64_t unit = whole ? element_size : 1;
    const char *noun = whole ? "element" : "byte";
    uint64_t first = offsets.start / unit, last = offsets.end / unit - 1;
    if (first == last) return phrase_format("%s %" PRIu64, noun, first);
    return phrase_format("%ss %" PRIu64 " to %" PRIu64, noun, first, last);
}

void finding_locate_buffer(struct finding *finding, const struct buffer *buffer) {
    if (buffer->freed && location_is_set(&buffer->ended))
        finding_locate(finding, buffer->ended, "freed here");
    if (location_is_set(&buffer->made))
        finding_locate(finding, buffer->made, "%" PRIu64 " byte%s %s here by %s", buffer->size,
                       plural(buffer->size),
                       buffer->kind == MEMORY_REGISTERED ? "registered" : "allocated",
                       buffer->made_by);
}

void finding_describe_freed(struct finding *finding, struct phrase name,
                            const struct buffer *buffer) {
    if (location_is_set(&buffer->ended) || !buffer->allocation) {
        text_format(&finding->message, "%s after it was freed", name.text);
        text_add(&finding->help,
                 "keep the memory, and any object that owns it, until its last use");
    } else {
        text_format(&finding->message, "%s before its graph has allocated it", name.text);
        text_add(&finding->help, "a graph's memory exists once its allocation node has run: make "
                                 "this work depend on that node");
    }
    finding_locate_buffer(finding, buffer);
}

void finding_translate(struct finding *finding, enum kernel_language language) {
    static const char *const words[][3] = {
        {"__syncthreads()", "cuda.syncthreads()", "tl.debug_barrier()"},
        {"__syncwarp()", "cuda.syncwarp()", "tl.debug_barrier()"},
        {"__threadfence()", "cuda.threadfence()", "an atomic with sem='release'"},
        {"atomicAdd", "cuda.atomic.add", "tl.atomic_add"},
        {"if (i < n)", "if i < n:", "a mask"},
        {"(n + threads - 1) / threads", "(n + threads - 1) // threads", "triton.cdiv(n, BLOCK)"},
        {"blockIdx.x * blockDim.x + threadIdx.x", "cuda.grid(1)", "tl.program_id(0)"},
        {"cudaMemset it", "fill it", "make it with torch.zeros"},
    };
    if (language == LANGUAGE_CUDA) return;
    struct text old = finding->help;
    finding->help = (struct text){0};
    for (const char *at = text_string(&old); *at;) {
        size_t i = 0;
        while (i < COUNT_OF(words) && strncmp(at, words[i][0], strlen(words[i][0])) != 0) i++;
        if (i < COUNT_OF(words))
            text_add(&finding->help, words[i][language]);
        else
            text_append(&finding->help, at, 1);
        at += i < COUNT_OF(words) ? strlen(words[i][0]) : 1;
    }
    text_release(&old);
}
