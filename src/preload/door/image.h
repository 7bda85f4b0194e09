// The file of an object that the loader has mapped, read for its sections and symbols.
#pragma once

#include "support/base.h"

#include <elf.h>
#include <link.h>

struct image {
    const char *bytes;
    size_t size;
    const Elf64_Shdr *sections;
    size_t section_count;
};

struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

// False unless `path` is readable and is the file that was loaded as `object`.
bool image_open(struct image *image, const char *path, const struct dl_phdr_info *object);
void image_close(struct image *image);

bool image_has_section(const struct image *image, const char *name);
// SHT_SYMTAB or SHT_DYNSYM. Empty if there is none.
struct symbol_table image_symbols(const struct image *image, uint32_t type);
// What follows `prefix` in the name of a library that the object needs, or null.
const char *image_needs(const struct image *image, const char *prefix);

// Never null.
const char *symbol_name(const struct symbol_table *table, const Elf64_Sym *symbol);
const Elf64_Sym *symbol_find(const struct symbol_table *table, const char *name);
