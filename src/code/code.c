#include "code/code.h"

#include "binary/fatbin.h"

#include <ar.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

// A bundle's cubin has a bundle of its own, but no chain of compilers is longer than this.
enum { DEEPEST_NESTING = 4 };

struct reader {
    struct arena *arena;
    unsigned architecture, depth;
    struct code *code;
    struct error *error;
};

static enum code_outcome read_image(struct reader reader, const char *image, size_t size);

// Never reads past the end of a short string.
static bool starts_with(const char *image, size_t size, const void *magic, size_t length) {
    return size >= length && strncmp(image, magic, length) == 0;
}

static bool starts_with_word(const char *image, size_t size, uint32_t word) {
    return starts_with(image, size, &word, sizeof word);
}

static void add_text(struct reader reader, const char *bytes, size_t length) {
    LIST_PUSH(reader.arena, &reader.code->texts,
              (struct ptx_text){arena_string(reader.arena, bytes, length), length});
}

// The first is the linked one, which alone has the final figures.
static void offer_cubin(struct reader reader, const char *bytes, size_t length) {
    if (!reader.code->cubin.length && !reader.depth)
        reader.code->cubin = (struct cubin){arena_string(reader.arena, bytes, length), length};
}

static void add_source(struct reader reader, struct bundle_part part) {
    part.name = arena_string(reader.arena, part.name, strlen(part.name));
    part.bytes = arena_string(reader.arena, part.bytes, part.size);
    LIST_PUSH(reader.arena, &reader.code->sources, part);
}

static enum code_outcome damaged(struct reader reader, const char *what) {
    error_set(reader.error, "%s", what);
    return CODE_DAMAGED;
}

static enum code_outcome read_bundle(struct reader reader, const char *bundle, size_t size) {
    struct bundle_part part;
    size_t cursor = 0;
    if (++reader.depth > DEEPEST_NESTING) return damaged(reader, "the linked code holds itself");
    while (bundle_next(bundle, size, &cursor, &part)) {
        if (part.kind == BUNDLE_SOURCE) add_source(reader, part);
        if (part.kind != BUNDLE_CODE) continue;
        enum code_outcome outcome = read_image(reader, part.bytes, part.size);
        if (outcome != CODE_READ) return outcome;
    }
    return cursor == size ? CODE_READ : damaged(reader, "the linked code is cut short");
}

// False if no compiler was seen to make this.
static bool read_origin(struct reader reader, const char *product, size_t size,
                        enum code_outcome *outcome) {
    struct text bundle = {0};
    bool found = bundle_find(product, size, &bundle);
    if (found) *outcome = read_bundle(reader, bundle.bytes, bundle.length);
    text_release(&bundle);
    return found;
}

// With -lineinfo a cubin holds its PTX for debuggers, with zeros for line ends and without `.loc`.
static bool read_debuggers_ptx(struct reader reader, struct cubin cubin) {
    size_t size;
    const char *section = cubin_section(cubin, ".nv_debug_ptx_txt", &size);
    if (!section || !size) return false;
    char *text = arena_string(reader.arena, section, size);
    for (size_t i = 0; i < size; i++)
        if (!text[i]) text[i] = '\n';
    LIST_PUSH(reader.arena, &reader.code->texts, (struct ptx_text){text, size});
    return true;
}

static enum code_outcome lacks_ptx(struct reader reader) {
    unsigned wanted = reader.architecture;
    error_set(reader.error, "the program holds machine code but no PTX, which is what Heddle runs");
    error_help(reader.error,
               "build with -arch=sm_%u or add -gencode arch=compute_%u,code=compute_%u; in CMake, "
               "set CMAKE_CUDA_ARCHITECTURES to %u, not %u-real",
               wanted, wanted, wanted, wanted, wanted);
    return CODE_WITHOUT_PTX;
}

static bool read_ptx_behind(struct reader reader, struct cubin cubin, enum code_outcome *outcome) {
    *outcome = CODE_READ;
    return read_origin(reader, cubin.bytes, cubin.length, outcome) ||
           read_debuggers_ptx(reader, cubin);
}

static enum code_outcome read_cubin(struct reader reader, struct cubin cubin) {
    enum code_outcome outcome;
    size_t extent = cubin_extent(cubin);
    if (extent > cubin.length) return damaged(reader, "the cubin is cut short");
    cubin.length = extent;
    if (!cubin_runs_on(cubin, reader.architecture)) {
        error_set(reader.error, "the cubin is for sm_%u, and the device is sm_%u",
                  cubin_architecture(cubin), reader.architecture);
        error_help(reader.error, "choose --device sm_%u", cubin_architecture(cubin));
        return CODE_OTHER_DEVICE;
    }
    offer_cubin(reader, cubin.bytes, cubin.length);
    if (read_ptx_behind(reader, cubin, &outcome)) return outcome;
    error_set(reader.error, "the program loads a cubin, and Heddle did not see the PTX behind it");
    error_help(reader.error, "load PTX or a fat binary that holds it; or build the cubin under "
                             "`heddle run`, or with -lineinfo");
    return CODE_WITHOUT_PTX;
}

static enum code_outcome read_unit(struct reader reader, const struct fatbin *unit) {
    const struct fatbin_entry *ptx = fatbin_choose_ptx(unit, reader.architecture);
    const struct fatbin_entry *machine = fatbin_choose_cubin(unit, reader.architecture);
    enum code_outcome outcome = CODE_READ;
    size_t length;
    if (ptx) {
        char *bytes = fatbin_extract(ptx, &length, reader.error);
        if (!bytes) return CODE_DAMAGED;
        add_text(reader, bytes, length);
        free(bytes);
    }
    if (!machine) return outcome;
    char *bytes = fatbin_extract(machine, &length, reader.error);
    if (!bytes) return CODE_DAMAGED;
    offer_cubin(reader, bytes, length);
    if (!ptx) read_origin(reader, bytes, length, &outcome);
    free(bytes);
    return outcome;
}

static enum code_outcome read_fatbin(struct reader reader, const char *image, size_t size) {
    struct fatbin unit;
    if (!fatbin_read(reader.arena, image, size, &unit, reader.error)) return CODE_DAMAGED;
    return read_unit(reader, &unit);
}

static enum code_outcome read_wrapper(struct reader reader, const char *wrapper) {
    struct fatbin_set set = {0};
    enum code_outcome outcome = CODE_READ;
    if (!fatbin_read_wrapper(reader.arena, wrapper, &set, reader.error)) return CODE_DAMAGED;
    for (size_t i = 0; i < set.units.count && outcome == CODE_READ; i++)
        outcome = read_unit(reader, &set.units.items[i]);
    return outcome;
}

// An object's fat binaries lie in a section as they are, and so do an archive's.
static enum code_outcome read_host_file(struct reader reader, const char *file, size_t size) {
    static const uint32_t magic = FATBIN_MAGIC;
    enum code_outcome outcome = CODE_READ;
    const char *end = file + size;
    for (const char *at = file;
         outcome == CODE_READ && (at = memmem(at, (size_t)(end - at), &magic, sizeof magic));) {
        struct fatbin unit;
        bool is_unit = fatbin_read(reader.arena, at, (size_t)(end - at), &unit, reader.error);
        if (is_unit) outcome = read_unit(reader, &unit);
        at += is_unit ? unit.size : 1;
    }
    return outcome;
}

static enum code_outcome read_ptx(struct reader reader, const char *text, size_t length) {
    enum code_outcome outcome = CODE_READ;
    if (!memmem(text, length, ".version", strlen(".version")))
        return damaged(reader, "the code is neither PTX, a cubin nor a fat binary");
    // The bundle of PTX holds only its sources.
    read_origin(reader, text, length, &outcome);
    add_text(reader, text, length);
    return outcome;
}

static enum code_outcome read_image(struct reader reader, const char *image, size_t size) {
    bool is_elf = starts_with(image, size, ELFMAG, SELFMAG);
    bool is_sized = size != CODE_SIZE_UNKNOWN;
    if (is_elf && cubin_extent((struct cubin){image, size}))
        return read_cubin(reader, (struct cubin){image, size});
    if (is_elf || starts_with(image, size, ARMAG, SARMAG))
        return is_sized ? read_host_file(reader, image, size)
                        : damaged(reader, "the code is a host's object, not a device's");
    if (starts_with_word(image, size, FATBIN_MAGIC)) return read_fatbin(reader, image, size);
    if (starts_with_word(image, size, FATBIN_WRAPPER_MAGIC))
        return is_sized ? damaged(reader, "the fat binary is damaged")
                        : read_wrapper(reader, image);
    if (starts_with(image, size, BUNDLE_MAGIC, strlen(BUNDLE_MAGIC)))
        return read_bundle(reader, image, is_sized ? size : bundle_size(image));
    return read_ptx(reader, image, strnlen(image, size));
}

enum code_outcome code_read(struct arena *arena, const void *image, size_t size,
                            unsigned architecture, struct code *code, struct error *error) {
    struct reader reader = {arena, architecture, 0, code, error};
    size_t before = code->texts.count;
    enum code_outcome outcome = read_image(reader, image, size);
    return outcome == CODE_READ && code->texts.count == before ? lacks_ptx(reader) : outcome;
}
