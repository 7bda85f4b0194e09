// The image is one mapping of three parts: code, constants and variables. After the code comes a
// slot for each symbol, which serves as its entry in both the offset table and the linkage table.
#include "cache/object.h"

#include "binary/elf.h"
#include "cache/imports.h"
#include "support/arena.h"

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
    struct elf_file file;
    Elf64_Shdr *sections;
    size_t section_count;
    struct elf_symbols symbols;

    uint64_t *section_offsets;
    uint64_t slots_offset, part_offsets[PART_COUNT + 1];
    uint8_t *image;
    struct error *error;
};

static bool malformed(const struct loader *loader, const char *what) {
    return error_set(loader->error, "the compiled kernel is not a valid object: bad %s", what);
}

static enum part part_of(const Elf64_Shdr *section) {
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_X86_64_UNWIND) return PART_NONE;
    if (section->sh_flags & SHF_EXECINSTR) return PART_CODE;
    return section->sh_flags & SHF_WRITE ? PART_VARIABLES : PART_CONSTANTS;
}

static bool read_tables(struct loader *loader, struct arena *arena) {
    const struct elf_file *file = &loader->file;
    if (file->header.e_machine != EM_X86_64)
        return error_set(loader->error, "Heddle runs kernels on x86-64 processors only");
    loader->section_count = file->header.e_shnum;
    if (!elf_holds(file, file->header.e_shoff, loader->section_count * sizeof(Elf64_Shdr)))
        return malformed(loader, "section table");
    loader->sections = ARENA_NEW(arena, Elf64_Shdr, loader->section_count);
    loader->section_offsets = ARENA_NEW(arena, uint64_t, loader->section_count);
    for (size_t i = 0; i < loader->section_count; i++) {
        Elf64_Shdr section = loader->sections[i] = elf_section(file, i);
        if (section.sh_size > LARGEST_SECTION || section.sh_addralign > PAGE_BYTES ||
            (section.sh_type != SHT_NOBITS && !elf_holds(file, section.sh_offset, section.sh_size)))
            return malformed(loader, "section");
    }
    loader->symbols = elf_symbols(file, SHT_SYMTAB);
    return loader->symbols.count || malformed(loader, "symbol table");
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
            end = loader->slots_offset + loader->symbols.count * sizeof(struct slot);
        }
        end = round_up(end, PAGE_BYTES);
        loader->part_offsets[part + 1] = end;
    }
}

static void copy_sections(const struct loader *loader) {
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *section = &loader->sections[i];
        if (part_of(section) != PART_NONE && section->sh_type != SHT_NOBITS)
            memcpy(loader->image + loader->section_offsets[i],
                   loader->file.bytes + section->sh_offset, section->sh_size);
    }
}

static struct slot *slot_of(const struct loader *loader, size_t symbol) {
    return (struct slot *)(loader->image + loader->slots_offset) + symbol;
}

static bool is_loaded(const struct loader *loader, size_t section) {
    return section < loader->section_count && part_of(&loader->sections[section]) != PART_NONE;
}

static bool resolve_symbols(const struct loader *loader) {
    for (size_t i = 0; i < loader->symbols.count; i++) {
        Elf64_Sym symbol = elf_symbol(&loader->symbols, i);
        const char *name = elf_symbol_name(&loader->symbols, &symbol);
        struct slot *slot = slot_of(loader, i);
        *slot = empty_slot;
        if (is_loaded(loader, symbol.st_shndx)) {
            slot->address = (uintptr_t)loader->image + loader->section_offsets[symbol.st_shndx] +
                            symbol.st_value;
        } else if (symbol.st_shndx == SHN_UNDEF && *name &&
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
    if (symbol >= loader->symbols.count || !slot_of(loader, symbol)->address || size < width ||
        relocation->r_offset > size - width)
        return malformed(loader, "relocation");

    const struct slot *slot = slot_of(loader, symbol);
    bool imported = elf_symbol(&loader->symbols, symbol).st_shndx == SHN_UNDEF;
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
        Elf64_Rela relocation;
        for (size_t k = 0; elf_entry(&loader->file, table, k, &relocation, sizeof relocation); k++)
            if (!relocate(loader, table->sh_info, &relocation)) return false;
    }
    return true;
}

static bool find_symbol(const struct loader *loader, struct object_symbol *wanted) {
    for (size_t i = 0; i < loader->symbols.count; i++) {
        Elf64_Sym symbol = elf_symbol(&loader->symbols, i);
        if (!is_loaded(loader, symbol.st_shndx) ||
            strcmp(elf_symbol_name(&loader->symbols, &symbol), wanted->name) != 0)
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
    struct loader loader = {.error = error};
    if (!elf_open(&loader.file, bytes, length) || loader.file.header.e_type != ET_REL)
        return malformed(&loader, "header");

    struct arena arena = {0};
    bool loaded = read_tables(&loader, &arena) && build_image(&loader);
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
