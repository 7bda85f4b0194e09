// Reads 64-bit ELF files from memory. The bytes may be damaged, foreign or at any alignment:
// whatever lies outside them reads as empty. Needs only the C library.
#pragma once

#include "support/base.h"

#include <elf.h>

struct elf_file {
    const char *bytes;
    size_t length;
    Elf64_Ehdr header;
};

struct elf_symbols {
    const struct elf_file *file;
    Elf64_Shdr table, names;
    size_t count;
};

// False unless the bytes begin with the header of a 64-bit ELF file.
bool elf_open(struct elf_file *file, const void *bytes, size_t length);
bool elf_holds(const struct elf_file *file, uint64_t offset, uint64_t size);
// False, leaving `into` alone, unless the file holds all of it.
bool elf_read(const struct elf_file *file, uint64_t offset, void *into, size_t size);

// A missing section is all zeros, so its type is SHT_NULL. The contents of one that is found need
// not lie in the file.
Elf64_Shdr elf_section(const struct elf_file *file, size_t index);
Elf64_Shdr elf_section_of_type(const struct elf_file *file, uint32_t type);
// The section whose name is `prefix` followed by `rest`.
Elf64_Shdr elf_section_named(const struct elf_file *file, const char *prefix, const char *rest);
// Null unless they lie in the file.
const void *elf_contents(const struct elf_file *file, const Elf64_Shdr *section);
// Reads an entry of a table whose entries have this size. False after the last.
bool elf_entry(const struct elf_file *file, const Elf64_Shdr *table, size_t index, void *into,
               size_t size);
// Never null.
const char *elf_string(const struct elf_file *file, const Elf64_Shdr *strings, uint64_t offset);

// SHT_SYMTAB or SHT_DYNSYM. Empty if there is none.
struct elf_symbols elf_symbols(const struct elf_file *file, uint32_t type);
Elf64_Sym elf_symbol(const struct elf_symbols *symbols, size_t index);
const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol);
// `found` may be null.
bool elf_find_symbol(const struct elf_symbols *symbols, const char *name, Elf64_Sym *found);

// What follows `prefix` in the name of a library that the file needs, or null.
const char *elf_needed_library(const struct elf_file *file, const char *prefix);
