#include "preload/shim/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool was_loaded_as(const struct elf_file *image, const struct dl_phdr_info *object) {
    size_t size = object->dlpi_phnum * sizeof(Elf64_Phdr);
    return elf_holds(image, image->header.e_phoff, size) &&
           memcmp(image->bytes + image->header.e_phoff, object->dlpi_phdr, size) == 0;
}

bool image_open(struct elf_file *image, const char *path, const struct dl_phdr_info *object) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct stat status;
    size_t length = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    const void *bytes = mmap(NULL, length, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED) return false;
    if (elf_open(image, bytes, length) && was_loaded_as(image, object)) return true;
    image_close(image);
    return false;
}

void image_close(struct elf_file *image) {
    munmap((void *)image->bytes, image->length);
}
