// NVIDIA documents no more of a cubin than that it is ELF. The rest was found by comparing
// ptxas's output with what `ptxas -v` reports, as the tests still do.
#include "binary/cubin.h"

#include "binary/elf.h"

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

static bool open_cubin(struct cubin cubin, struct elf_file *file) {
    return elf_open(file, cubin.bytes, cubin.length) && file->header.e_machine == EM_CUDA;
}

uint32_t cubin_architecture(struct cubin cubin) {
    struct elf_file file;
    if (!open_cubin(cubin, &file)) return 0;
    return (file.header.e_ident[EI_ABIVERSION] >= 8 ? file.header.e_flags >> 8
                                                    : file.header.e_flags) &
           0xff;
}

bool cubin_runs_on(struct cubin cubin, uint32_t device) {
    uint32_t code = cubin_architecture(cubin);
    return code / 10 == device / 10 && code <= device;
}

bool cubin_is_linked(struct cubin cubin) {
    struct elf_file file;
    return open_cubin(cubin, &file) && file.header.e_type != ET_REL;
}

static bool next_attribute(const struct elf_file *file, const Elf64_Shdr *section, uint64_t *at,
                           struct attribute *attribute) {
    *attribute = (struct attribute){0};
    size_t head = offsetof(struct attribute, words);
    if (*at + head > section->sh_size || !elf_read(file, section->sh_offset + *at, attribute, head))
        return false;
    size_t size = attribute->format == FORMAT_SIZED ? attribute->value : 0;
    uint64_t start = section->sh_offset + *at + head;
    *at += head + size;
    return *at <= section->sh_size &&
           elf_read(file, start, attribute->words, min_u64(size, sizeof attribute->words));
}

static void read_attributes(const struct elf_file *file, Elf64_Shdr section, size_t symbol,
                            struct cubin_kernel *kernel) {
    struct attribute attribute;
    for (uint64_t at = 0; next_attribute(file, &section, &at, &attribute);) {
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

static struct cubin_kernel describe(struct cubin cubin, const struct elf_file *file,
                                    const char *name, const Elf64_Sym *symbol, size_t index) {
    struct cubin_kernel kernel = {.name = name};
    // Older toolkits keep these two in the header of the code's section.
    Elf64_Shdr code = elf_section(file, symbol->st_shndx);
    kernel.needs.registers = code.sh_info >> 24;
    kernel.needs.barriers = (code.sh_flags >> 20) & 0x1f;
    read_attributes(file, elf_section_named(file, ".nv.info", ""), index, &kernel);
    read_attributes(file, elf_section_named(file, ".nv.info.", kernel.name), index, &kernel);

    uint64_t shared = elf_section_named(file, ".nv.shared.", kernel.name).sh_size;
    bool has_reserved = cubin_architecture(cubin) >= 90 && cubin_is_linked(cubin) &&
                        shared >= RESERVED_SHARED_BYTES;
    kernel.needs.static_shared = has_reserved ? shared - RESERVED_SHARED_BYTES : shared;
    return kernel;
}

// The first kernel from the cursor on that has this name, or any name if that is null.
static bool search(struct cubin cubin, const char *name, size_t *cursor,
                   struct cubin_kernel *kernel) {
    struct elf_file file;
    if (!open_cubin(cubin, &file)) return false;
    struct elf_symbols symbols = elf_symbols(&file, SHT_SYMTAB);
    while (*cursor < symbols.count) {
        size_t index = (*cursor)++;
        Elf64_Sym symbol = elf_symbol(&symbols, index);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL) ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *own_name = elf_symbol_name(&symbols, &symbol);
        if (name && strcmp(name, own_name) != 0) continue;
        *kernel = describe(cubin, &file, own_name, &symbol, index);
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

size_t cubin_extent(struct cubin cubin) {
    struct elf_file file;
    if (!elf_open(&file, cubin.bytes, cubin.length) || file.header.e_machine != EM_CUDA) return 0;
    const Elf64_Ehdr *header = &file.header;
    uint64_t extent = max_u64(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                              header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = elf_section(&file, i);
        if (section.sh_type == SHT_PROGBITS)
            extent = max_u64(extent, section.sh_offset + section.sh_size);
    }
    return extent;
}

const char *cubin_section(struct cubin cubin, const char *name, size_t *size) {
    struct elf_file file;
    if (!elf_open(&file, cubin.bytes, cubin.length)) return NULL;
    Elf64_Shdr section = elf_section_named(&file, name, "");
    *size = section.sh_size;
    return section.sh_type == SHT_NULL ? NULL : elf_contents(&file, &section);
}
