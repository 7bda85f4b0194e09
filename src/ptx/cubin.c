// NVIDIA documents no more of a cubin than that it is ELF. The rest was found by comparing
// ptxas's output with what `ptxas -v` reports, as the tests still do.
#include "ptx/cubin.h"

#include "support/base.h"

#include <elf.h>
#include <string.h>

enum {
    SYMBOL_IS_KERNEL = 0x10,      // in st_other
    RESERVED_SHARED_BYTES = 1024, // from sm_90 on, part of a shared section that is not empty
};

// A .nv.info section is a run of attributes: a format, a tag, and either a 16-bit value or a
// 16-bit size and that many bytes.
enum { FORMAT_SIZED = 4 };
enum {
    TAG_MAX_THREADS = 0x05,      // x, y, z
    TAG_REQUIRED_THREADS = 0x10, // x, y, z
    TAG_FRAME_BYTES = 0x11,      // symbol, bytes
    TAG_STACK_BYTES = 0x12,      // symbol, bytes with those of its calls; all ones if unknown
    TAG_REGISTERS = 0x2f,        // symbol, count
    TAG_BARRIERS = 0x4c,         // in the value
};

struct attribute {
    uint8_t format, tag;
    uint16_t value;
    uint32_t words[3];
};

struct elf {
    struct cubin cubin;
    Elf64_Ehdr header;
    Elf64_Shdr section_names, symbols, symbol_names;
};

static bool holds(struct cubin cubin, uint64_t offset, uint64_t size) {
    return offset <= cubin.length && size <= cubin.length - offset;
}

static bool read_at(struct cubin cubin, uint64_t offset, void *into, size_t size) {
    if (!holds(cubin, offset, size)) return false;
    memcpy(into, (const char *)cubin.bytes + offset, size);
    return true;
}

// A missing section reads as empty. Its contents need not lie in the file: shared memory's do not.
static Elf64_Shdr section_at(const struct elf *elf, size_t index) {
    Elf64_Shdr section = {0};
    if (index < elf->header.e_shnum)
        read_at(elf->cubin, elf->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

static const char *string_at(const struct elf *elf, const Elf64_Shdr *table, uint32_t offset) {
    if (offset >= table->sh_size || !holds(elf->cubin, table->sh_offset, table->sh_size)) return "";
    const char *string = (const char *)elf->cubin.bytes + table->sh_offset + offset;
    return memchr(string, 0, table->sh_size - offset) ? string : "";
}

static Elf64_Shdr section_named(const struct elf *elf, const char *prefix, const char *kernel) {
    size_t length = strlen(prefix);
    for (size_t i = 0; i < elf->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(elf, i);
        const char *name = string_at(elf, &elf->section_names, section.sh_name);
        if (strncmp(name, prefix, length) == 0 && strcmp(name + length, kernel) == 0)
            return section;
    }
    return (Elf64_Shdr){0};
}

static bool read_header(struct cubin cubin, Elf64_Ehdr *header) {
    return read_at(cubin, 0, header, sizeof *header) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_CUDA;
}

static bool open_elf(struct cubin cubin, struct elf *elf) {
    elf->cubin = cubin;
    if (!read_header(cubin, &elf->header)) return false;
    elf->section_names = section_at(elf, elf->header.e_shstrndx);
    elf->symbols = section_named(elf, ".symtab", "");
    elf->symbol_names = section_at(elf, elf->symbols.sh_link);
    return elf->symbols.sh_type == SHT_SYMTAB;
}

uint32_t cubin_architecture(struct cubin cubin) {
    Elf64_Ehdr header;
    if (!read_header(cubin, &header)) return 0;
    return (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff;
}

bool cubin_runs_on(struct cubin cubin, uint32_t device) {
    uint32_t code = cubin_architecture(cubin);
    return code / 10 == device / 10 && code <= device;
}

bool cubin_is_linked(struct cubin cubin) {
    Elf64_Ehdr header;
    return read_header(cubin, &header) && header.e_type != ET_REL;
}

static bool next_attribute(const struct elf *elf, const Elf64_Shdr *section, uint64_t *at,
                           struct attribute *attribute) {
    *attribute = (struct attribute){0};
    size_t head = offsetof(struct attribute, words);
    if (*at + head > section->sh_size ||
        !read_at(elf->cubin, section->sh_offset + *at, attribute, head))
        return false;
    size_t size = attribute->format == FORMAT_SIZED ? attribute->value : 0;
    uint64_t start = section->sh_offset + *at + head;
    *at += head + size;
    return *at <= section->sh_size &&
           read_at(elf->cubin, start, attribute->words, min_u64(size, sizeof attribute->words));
}

static void read_attributes(const struct elf *elf, Elf64_Shdr section, size_t symbol,
                            struct cubin_kernel *kernel) {
    struct attribute attribute;
    for (uint64_t at = 0; next_attribute(elf, &section, &at, &attribute);) {
        const uint32_t *words = attribute.words;
        if (attribute.tag == TAG_REGISTERS && words[0] == symbol)
            kernel->needs.registers = words[1];
        else if ((attribute.tag == TAG_FRAME_BYTES || attribute.tag == TAG_STACK_BYTES) &&
                 words[0] == symbol && words[1] != UINT32_MAX)
            kernel->local_bytes = max_u64(kernel->local_bytes, words[1]);
        else if (attribute.tag == TAG_MAX_THREADS)
            kernel->needs.max_threads = words[0] * words[1] * words[2];
        else if (attribute.tag == TAG_REQUIRED_THREADS)
            kernel->needs.required_block = heddle_shape_from(words);
        else if (attribute.tag == TAG_BARRIERS)
            kernel->needs.barriers = attribute.value & 0xff;
    }
}

static struct cubin_kernel describe(const struct elf *elf, const Elf64_Sym *symbol, size_t index) {
    struct cubin_kernel kernel = {.name = string_at(elf, &elf->symbol_names, symbol->st_name)};
    // Older toolkits keep these two in the header of the code's section.
    Elf64_Shdr code = section_at(elf, symbol->st_shndx);
    kernel.needs.registers = code.sh_info >> 24;
    kernel.needs.barriers = (code.sh_flags >> 20) & 0x1f;
    read_attributes(elf, section_named(elf, ".nv.info", ""), index, &kernel);
    read_attributes(elf, section_named(elf, ".nv.info.", kernel.name), index, &kernel);

    uint64_t shared = section_named(elf, ".nv.shared.", kernel.name).sh_size;
    bool has_reserved = cubin_architecture(elf->cubin) >= 90 && cubin_is_linked(elf->cubin) &&
                        shared >= RESERVED_SHARED_BYTES;
    kernel.needs.static_shared = has_reserved ? shared - RESERVED_SHARED_BYTES : shared;
    return kernel;
}

// The first kernel from the cursor on that has this name, or any name if that is null.
static bool search(struct cubin cubin, const char *name, size_t *cursor,
                   struct cubin_kernel *kernel) {
    struct elf elf;
    if (!open_elf(cubin, &elf)) return false;
    Elf64_Sym symbol;
    while (*cursor < elf.symbols.sh_size / sizeof symbol) {
        size_t index = (*cursor)++;
        if (!read_at(cubin, elf.symbols.sh_offset + index * sizeof symbol, &symbol, sizeof symbol))
            return false;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL) ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        if (name && strcmp(name, string_at(&elf, &elf.symbol_names, symbol.st_name)) != 0) continue;
        *kernel = describe(&elf, &symbol, index);
        return true;
    }
    return false;
}

bool cubin_next_kernel(struct cubin cubin, size_t *cursor, struct cubin_kernel *kernel) {
    return search(cubin, NULL, cursor, kernel);
}

bool cubin_find_kernel(struct cubin cubin, const char *name, struct cubin_kernel *kernel) {
    size_t cursor = 0;
    return search(cubin, name, &cursor, kernel);
}
