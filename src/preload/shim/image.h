// Maps the file of an object that the loader has loaded, for its sections and symbols.
#pragma once

#include "binary/elf.h"

#include <link.h>

// False unless `path` is readable and is the file that was loaded as `object`.
bool image_open(struct elf_file *image, const char *path, const struct dl_phdr_info *object);
void image_close(struct elf_file *image);
