#include "binary/elf.h"

#include <string.h>

bool elf_holds(const struct elf_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->length && size <= file->length - offset;
}

bool elf_read(const struct elf_file *file, uint64_t offset, void *into, size_t size) {
    if (!elf_holds(file, offset, size)) return false;
    memcpy(into, file->bytes + offset, size);
    return true;
}

bool elf_open(struct elf_file *file, const void *bytes, size_t length) {
    *file = (struct elf_file){.bytes = bytes, .length = length};
    return elf_read(file, 0, &file->header, sizeof file->header) &&
           memcmp(file->header.e_ident, ELFMAG, SELFMAG) == 0 &&
           file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

Elf64_Shdr elf_section(const struct elf_file *file, size_t index) {
    Elf64_Shdr section = {0};
    if (index < file->header.e_shnum && file->header.e_shoff <= file->length)
        elf_read(file, file->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

Elf64_Shdr elf_section_of_type(const struct elf_file *file, uint32_t type) {
    for (size_t i = 0; i < file->header.e_shnum; i++) {
        Elf64_Shdr section = elf_section(file, i);
        if (section.sh_type == type) return section;
    }
    return (Elf64_Shdr){0};
}

Elf64_Shdr elf_section_named(const struct elf_file *file, const char *prefix, const char *rest) {
    Elf64_Shdr names = elf_section(file, file->header.e_shstrndx);
    size_t length = strlen(prefix);
    for (size_t i = 0; i < file->header.e_shnum; i++) {
        Elf64_Shdr section = elf_section(file, i);
        const char *name = elf_string(file, &names, section.sh_name);
        if (strncmp(name, prefix, length) == 0 && strcmp(name + length, rest) == 0) return section;
    }
    return (Elf64_Shdr){0};
}

const void *elf_contents(const struct elf_file *file, const Elf64_Shdr *section) {
    bool present = section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS &&
                   elf_holds(file, section->sh_offset, section->sh_size);
    return present ? file->bytes + section->sh_offset : NULL;
}

bool elf_entry(const struct elf_file *file, const Elf64_Shdr *table, size_t index, void *into,
               size_t size) {
    const char *entries = elf_contents(file, table);
    if (!entries || index >= table->sh_size / size) return false;
    memcpy(into, entries + index * size, size);
    return true;
}

const char *elf_string(const struct elf_file *file, const Elf64_Shdr *strings, uint64_t offset) {
    const char *all = elf_contents(file, strings);
    if (!all || offset >= strings->sh_size) return "";
    bool ends = !all[strings->sh_size - 1] || memchr(all + offset, 0, strings->sh_size - offset);
    return ends ? all + offset : "";
}

struct elf_symbols elf_symbols(const struct elf_file *file, uint32_t type) {
    Elf64_Shdr table = elf_section_of_type(file, type);
    size_t count = elf_contents(file, &table) ? table.sh_size / sizeof(Elf64_Sym) : 0;
    return (struct elf_symbols){file, table, elf_section(file, table.sh_link), count};
}

Elf64_Sym elf_symbol(const struct elf_symbols *symbols, size_t index) {
    Elf64_Sym symbol = {0};
    elf_entry(symbols->file, &symbols->table, index, &symbol, sizeof symbol);
    return symbol;
}

const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol) {
    return elf_string(symbols->file, &symbols->names, symbol->st_name);
}

bool elf_find_symbol(const struct elf_symbols *symbols, const char *name, Elf64_Sym *found) {
    for (size_t i = 0; i < symbols->count; i++) {
        Elf64_Sym symbol = elf_symbol(symbols, i);
        if (strcmp(elf_symbol_name(symbols, &symbol), name) != 0) continue;
        if (found) *found = symbol;
        return true;
    }
    return false;
}

const char *elf_needed_library(const struct elf_file *file, const char *prefix) {
    Elf64_Shdr tags = elf_section_of_type(file, SHT_DYNAMIC);
    Elf64_Shdr names = elf_section(file, tags.sh_link);
    Elf64_Dyn tag;
    for (size_t i = 0; elf_entry(file, &tags, i, &tag, sizeof tag); i++) {
        const char *name = tag.d_tag == DT_NEEDED ? elf_string(file, &names, tag.d_un.d_val) : "";
        if (strncmp(name, prefix, strlen(prefix)) == 0) return name + strlen(prefix);
    }
    return NULL;
}
