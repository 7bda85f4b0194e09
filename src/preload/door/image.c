#include "preload/door/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds(const struct image *image, uint64_t offset, uint64_t size) {
    return offset <= image->size && size <= image->size - offset;
}

static bool read_header(struct image *image, const struct dl_phdr_info *object) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->bytes;
    size_t segments_size = object->dlpi_phnum * sizeof(Elf64_Phdr);
    if (!holds(image, 0, sizeof *header) || !holds(image, header->e_phoff, segments_size) ||
        memcmp(image->bytes + header->e_phoff, object->dlpi_phdr, segments_size) != 0 ||
        !holds(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    image->sections = (const Elf64_Shdr *)(image->bytes + header->e_shoff);
    image->section_count = header->e_shnum;
    return true;
}

bool image_open(struct image *image, const char *path, const struct dl_phdr_info *object) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct stat status;
    *image = (struct image){.size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0};
    image->bytes = mmap(NULL, image->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (image->bytes == MAP_FAILED) return false;
    if (read_header(image, object)) return true;
    image_close(image);
    return false;
}

void image_close(struct image *image) {
    munmap((void *)image->bytes, image->size);
}

// A table with no symbols, whose names are those of a section of strings.
static struct symbol_table strings_in(const struct image *image, size_t index) {
    const Elf64_Shdr *section = index < image->section_count ? &image->sections[index] : NULL;
    if (!section || !section->sh_size || !holds(image, section->sh_offset, section->sh_size) ||
        image->bytes[section->sh_offset + section->sh_size - 1] != '\0')
        return (struct symbol_table){0};
    return (struct symbol_table){.names = image->bytes + section->sh_offset,
                                 .names_size = section->sh_size};
}

static const char *string_at(const struct symbol_table *table, uint64_t offset) {
    return offset < table->names_size ? table->names + offset : "";
}

static const Elf64_Shdr *section_of_type(const struct image *image, uint32_t type) {
    for (size_t i = 0; i < image->section_count; i++) {
        const Elf64_Shdr *section = &image->sections[i];
        if (section->sh_type == type && holds(image, section->sh_offset, section->sh_size))
            return section;
    }
    return NULL;
}

bool image_has_section(const struct image *image, const char *name) {
    struct symbol_table names = strings_in(image, ((const Elf64_Ehdr *)image->bytes)->e_shstrndx);
    for (size_t i = 0; i < image->section_count; i++)
        if (strcmp(string_at(&names, image->sections[i].sh_name), name) == 0) return true;
    return false;
}

struct symbol_table image_symbols(const struct image *image, uint32_t type) {
    const Elf64_Shdr *section = section_of_type(image, type);
    if (!section) return (struct symbol_table){0};
    struct symbol_table table = strings_in(image, section->sh_link);
    table.symbols = (const Elf64_Sym *)(image->bytes + section->sh_offset);
    table.count = section->sh_size / sizeof(Elf64_Sym);
    return table;
}

const char *image_needs(const struct image *image, const char *prefix) {
    const Elf64_Shdr *section = section_of_type(image, SHT_DYNAMIC);
    if (!section) return NULL;
    struct symbol_table names = strings_in(image, section->sh_link);
    const Elf64_Dyn *tags = (const Elf64_Dyn *)(image->bytes + section->sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *tags; i++) {
        const char *name = tags[i].d_tag == DT_NEEDED ? string_at(&names, tags[i].d_un.d_val) : "";
        if (strncmp(name, prefix, strlen(prefix)) == 0) return name + strlen(prefix);
    }
    return NULL;
}

const char *symbol_name(const struct symbol_table *table, const Elf64_Sym *symbol) {
    return string_at(table, symbol->st_name);
}

const Elf64_Sym *symbol_find(const struct symbol_table *table, const char *name) {
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(symbol_name(table, &table->symbols[i]), name) == 0) return &table->symbols[i];
    return NULL;
}
