// The image is one mapping of three parts: code, constants and variables. After the code comes a
// slot for each symbol, which serves as its entry in both the offset table and the linkage table.
#include "cache/object.h"

#include "cache/imports.h"
#include "support/arena.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, LARGEST_SECTION = 1 << 30 };
enum part { PART_CODE, PART_CONSTANTS, PART_VARIABLES, PART_COUNT, PART_NONE };

struct slot {
    uint64_t address;
    uint8_t jump[8];
};

// jmp *address(%rip), padded with traps.
static const struct slot empty_slot = {0, {0xff, 0x25, 0xf2, 0xff, 0xff, 0xff, 0xcc, 0xcc}};

struct loader {
    const uint8_t *file;
    size_t length;
    const Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    size_t names_length;

    uint64_t *section_offsets;
    uint64_t slots_offset, part_offsets[PART_COUNT + 1];
    uint8_t *image;
    struct error *error;
};

static bool malformed(const struct loader *loader, const char *what) {
    return error_set(loader->error, "the compiled kernel is not a valid object: bad %s", what);
}

static bool in_file(const struct loader *loader, uint64_t offset, uint64_t size,
                    uint64_t alignment) {
    return offset <= loader->length && size <= loader->length - offset && offset % alignment == 0;
}

static enum part part_of(const Elf64_Shdr *section) {
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_X86_64_UNWIND) return PART_NONE;
    if (section->sh_flags & SHF_EXECINSTR) return PART_CODE;
    return section->sh_flags & SHF_WRITE ? PART_VARIABLES : PART_CONSTANTS;
}

static bool read_sections(struct loader *loader) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)loader->file;
    if (loader->length < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_type != ET_REL)
        return malformed(loader, "header");
    if (header->e_machine != EM_X86_64)
        return error_set(loader->error, "Heddle runs kernels on x86-64 processors only");
    if (!in_file(loader, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), 8))
        return malformed(loader, "section table");
    loader->sections = (const Elf64_Shdr *)(loader->file + header->e_shoff);
    loader->section_count = header->e_shnum;
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *section = &loader->sections[i];
        bool is_table = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_RELA;
        if (section->sh_size > LARGEST_SECTION || section->sh_addralign > PAGE_BYTES ||
            (section->sh_type != SHT_NOBITS &&
             !in_file(loader, section->sh_offset, section->sh_size, is_table ? 8 : 1)))
            return malformed(loader, "section");
    }
    return true;
}

static bool read_symbols(struct loader *loader) {
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *table = &loader->sections[i];
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= loader->section_count) continue;
        const Elf64_Shdr *names = &loader->sections[table->sh_link];
        if (names->sh_type != SHT_STRTAB || !names->sh_size) break;
        loader->symbols = (const Elf64_Sym *)(loader->file + table->sh_offset);
        loader->symbol_count = table->sh_size / sizeof(Elf64_Sym);
        loader->names = (const char *)loader->file + names->sh_offset;
        loader->names_length = names->sh_size;
        if (loader->names[loader->names_length - 1] == '\0') return true;
    }
    return malformed(loader, "symbol table");
}

static void lay_out(struct loader *loader) {
    uint64_t end = 0;
    for (enum part part = 0; part < PART_COUNT; part++) {
        for (size_t i = 0; i < loader->section_count; i++) {
            const Elf64_Shdr *section = &loader->sections[i];
            if (part_of(section) != part) continue;
            loader->section_offsets[i] = round_up(end, max_u64(section->sh_addralign, 1));
            end = loader->section_offsets[i] + section->sh_size;
        }
        if (part == PART_CODE) {
            loader->slots_offset = round_up(end, sizeof(struct slot));
            end = loader->slots_offset + loader->symbol_count * sizeof(struct slot);
        }
        end = round_up(end, PAGE_BYTES);
        loader->part_offsets[part + 1] = end;
    }
}

static void copy_sections(const struct loader *loader) {
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *section = &loader->sections[i];
        if (part_of(section) != PART_NONE && section->sh_type != SHT_NOBITS)
            memcpy(loader->image + loader->section_offsets[i], loader->file + section->sh_offset,
                   section->sh_size);
    }
}

static struct slot *slot_of(const struct loader *loader, size_t symbol) {
    return (struct slot *)(loader->image + loader->slots_offset) + symbol;
}

static bool is_loaded(const struct loader *loader, size_t section) {
    return section < loader->section_count && part_of(&loader->sections[section]) != PART_NONE;
}

static bool resolve_symbols(const struct loader *loader) {
    for (size_t i = 0; i < loader->symbol_count; i++) {
        const Elf64_Sym *symbol = &loader->symbols[i];
        if (symbol->st_name >= loader->names_length) return malformed(loader, "symbol");
        const char *name = loader->names + symbol->st_name;
        struct slot *slot = slot_of(loader, i);
        *slot = empty_slot;
        if (is_loaded(loader, symbol->st_shndx)) {
            slot->address = (uintptr_t)loader->image + loader->section_offsets[symbol->st_shndx] +
                            symbol->st_value;
        } else if (symbol->st_shndx == SHN_UNDEF && *name &&
                   strcmp(name, "_GLOBAL_OFFSET_TABLE_") != 0) {
            slot->address = imports_find(name);
            if (!slot->address)
                return error_set(loader->error,
                                 "the compiled kernel calls %s, which Heddle does not provide",
                                 name);
        }
    }
    return true;
}

static bool relocate(const struct loader *loader, size_t section, const Elf64_Rela *relocation) {
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    size_t width = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
    uint64_t size = loader->sections[section].sh_size;
    if (symbol >= loader->symbol_count || !slot_of(loader, symbol)->address || size < width ||
        relocation->r_offset > size - width)
        return malformed(loader, "relocation");

    const struct slot *slot = slot_of(loader, symbol);
    bool imported = loader->symbols[symbol].st_shndx == SHN_UNDEF;
    uint8_t *place = loader->image + loader->section_offsets[section] + relocation->r_offset;
    uint64_t value = (uint64_t)relocation->r_addend;
    switch (type) {
    case R_X86_64_64:
    case R_X86_64_PC64: value += slot->address; break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32: value += imported ? (uintptr_t)slot->jump : slot->address; break;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: value += (uintptr_t)&slot->address; break;
    default:
        return error_set(loader->error, "the compiled kernel has a relocation of unknown type %u",
                         type);
    }
    if (type != R_X86_64_64) value -= (uintptr_t)place;
    if (width == 4 && sign_extend(value, 32) != (int64_t)value)
        return malformed(loader, "relocation");
    memcpy(place, &value, width);
    return true;
}

static bool relocate_sections(const struct loader *loader) {
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *table = &loader->sections[i];
        if (table->sh_type != SHT_RELA || !is_loaded(loader, table->sh_info)) continue;
        const Elf64_Rela *relocations = (const Elf64_Rela *)(loader->file + table->sh_offset);
        for (size_t k = 0; k < table->sh_size / sizeof *relocations; k++)
            if (!relocate(loader, table->sh_info, &relocations[k])) return false;
    }
    return true;
}

static bool find_symbol(const struct loader *loader, struct object_symbol *wanted) {
    for (size_t i = 0; i < loader->symbol_count; i++) {
        const Elf64_Sym *symbol = &loader->symbols[i];
        if (!is_loaded(loader, symbol->st_shndx) ||
            strcmp(loader->names + symbol->st_name, wanted->name) != 0)
            continue;
        wanted->address = (void *)slot_of(loader, i)->address;
        return true;
    }
    return error_set(loader->error, "the compiled kernel does not define %s", wanted->name);
}

static bool no_memory(const struct loader *loader) {
    return error_set(loader->error, "cannot get executable memory for a kernel: %s",
                     strerror(errno));
}

static bool protect(const struct loader *loader, enum part part, int protection) {
    const uint64_t *offsets = loader->part_offsets;
    size_t size = offsets[part + 1] - offsets[part];
    return mprotect(loader->image + offsets[part], size, protection) == 0 || no_memory(loader);
}

static bool build_image(struct loader *loader) {
    lay_out(loader);
    void *image = mmap(NULL, loader->part_offsets[PART_COUNT], PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED) return no_memory(loader);
    loader->image = image;
    copy_sections(loader);
    return resolve_symbols(loader) && relocate_sections(loader) &&
           protect(loader, PART_CODE, PROT_READ | PROT_EXEC) &&
           protect(loader, PART_CONSTANTS, PROT_READ);
}

bool object_load(const void *bytes, size_t length, struct object_symbol *wanted,
                 size_t wanted_count, struct loaded_object *object, struct error *error) {
    struct loader loader = {.file = bytes, .length = length, .error = error};
    if (!read_sections(&loader) || !read_symbols(&loader)) return false;

    struct arena arena = {0};
    loader.section_offsets = ARENA_NEW(&arena, uint64_t, loader.section_count);
    bool loaded = build_image(&loader);
    for (size_t i = 0; loaded && i < wanted_count; i++) loaded = find_symbol(&loader, &wanted[i]);
    arena_release(&arena);

    *object = (struct loaded_object){loader.image, loader.part_offsets[PART_COUNT]};
    if (!loaded) object_unload(object);
    return loaded;
}

void object_unload(struct loaded_object *object) {
    if (object->base) munmap(object->base, object->size);
    *object = (struct loaded_object){0};
}
