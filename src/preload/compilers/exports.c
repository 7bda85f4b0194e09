// Edits a loaded library's table of symbols, which is where dlsym and the loader find its
// functions.
#include "preload/compilers/compilers.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct replacement {
    uintptr_t function, wrapper;
};

static Elf64_Xword dynamic_value(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        for (const Elf64_Dyn *entry = (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

// The loader has made these absolute, unless the section is read-only.
static void *dynamic_pointer(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    Elf64_Xword value = dynamic_value(object, tag);
    return (void *)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

// Only the hash table tells how many symbols there are: the last chain ends with the last.
static size_t count_symbols(const struct dl_phdr_info *object) {
    const uint32_t *table = dynamic_pointer(object, DT_HASH);
    if (table) return table[1];
    table = dynamic_pointer(object, DT_GNU_HASH);
    if (!table) return 0;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + table[0];
    size_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++) last = max_u64(last, buckets[i]);
    if (last < table[1]) return 0;
    while (!(chains[last - table[1]] & 1)) last++;
    return last + 1;
}

bool exports_open(struct exports *exports, const struct dl_phdr_info *object) {
    *exports = (struct exports){object, dynamic_pointer(object, DT_SYMTAB), count_symbols(object),
                                dynamic_pointer(object, DT_STRTAB)};
    return exports->symbols && exports->names && exports->count;
}

static bool is_named(const struct exports *exports, const Elf64_Sym *symbol, const char *name) {
    const char *spelling = exports->names + symbol->st_name;
    size_t length = strlen(name);
    spelling += strspn(spelling, "_");
    return symbol->st_shndx != SHN_UNDEF && strncmp(spelling, name, length) == 0 &&
           (!spelling[length] ||
            (spelling[length] == '_' && isdigit((unsigned char)spelling[length + 1])));
}

compiler_function *exports_find(const struct exports *exports, const char *name) {
    const Elf64_Sym *newest = NULL;
    for (const Elf64_Sym *symbol = exports->symbols; symbol < exports->symbols + exports->count;
         symbol++)
        if (is_named(exports, symbol, name) &&
            (!newest ||
             strverscmp(exports->names + symbol->st_name, exports->names + newest->st_name) > 0))
            newest = symbol;
    return newest ? (compiler_function *)(exports->object->dlpi_addr + newest->st_value) : NULL;
}

static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page) {
    int protection = PROT_READ;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= start && address < end - end % page)
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

// If the system forbids this, loading the compiler's cubin says that its PTX was not seen.
static void overwrite(const struct dl_phdr_info *object, uint64_t *word, uint64_t value) {
    uintptr_t page = (uintptr_t)getpagesize(), address = (uintptr_t)word;
    int protection = protection_at(object, address, page);
    if (mprotect((void *)(address - address % page), page, protection | PROT_WRITE) != 0) return;
    *word = value;
    mprotect((void *)(address - address % page), page, protection);
}

static void rebind_table(const struct dl_phdr_info *object, Elf64_Sxword table, Elf64_Sxword size,
                         size_t first, const struct replacement *replacement) {
    const Elf64_Rela *relocations = dynamic_pointer(object, table);
    size_t count = dynamic_value(object, size) / sizeof *relocations;
    for (size_t i = first; i < count; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        uint64_t *slot = (uint64_t *)(object->dlpi_addr + relocations[i].r_offset);
        if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
            *slot == replacement->function)
            overwrite(object, slot, replacement->wrapper);
    }
}

// Objects that were loaded together with the library may have bound its functions already.
static int rebind(struct dl_phdr_info *object, size_t size, void *replacement) {
    (void)size;
    rebind_table(object, DT_JMPREL, DT_PLTRELSZ, 0, replacement);
    rebind_table(object, DT_RELA, DT_RELASZ, dynamic_value(object, DT_RELACOUNT), replacement);
    return 0;
}

void exports_replace(const struct exports *exports, const char *name, compiler_function *wrapper) {
    uintptr_t base = exports->object->dlpi_addr;
    for (Elf64_Sym *symbol = exports->symbols; symbol < exports->symbols + exports->count;
         symbol++) {
        if (!is_named(exports, symbol, name)) continue;
        struct replacement replacement = {base + symbol->st_value, (uintptr_t)wrapper};
        overwrite(exports->object, &symbol->st_value, replacement.wrapper - base);
        dl_iterate_phdr(rebind, &replacement);
    }
}
