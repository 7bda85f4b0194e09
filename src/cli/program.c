#include "cli/program.h"

#include "support/file.h"
#include "support/process.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *program_find(struct arena *arena, const char *name, struct error *error) {
    const char *path = process_find(arena, name);
    if (path) return path;
    const char *nearby = arena_format(arena, "./%s", name);
    bool is_path = strchr(name, '/'), exists = access(name, F_OK) == 0;
    if (!is_path && process_find(arena, nearby)) {
        error_set(error, "there is no program %s on PATH", name);
        error_help(error, "write %s for the one in this folder", nearby);
    } else {
        error_set(error, "cannot run %s: %s", name,
                  exists ? "it is not an executable file" : "there is no such program");
        error_help(error, "name source files (.cu, .c, .cpp), or a program that nvcc built");
    }
    return NULL;
}

static bool lacks_loader(int file) {
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_type == PT_INTERP)
            return false;
    return true;
}

bool program_can_be_entered(const char *path, struct error *error) {
    static const char section[] = ".nvFatBinSegment";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return true;
    struct text contents = {0};
    bool closed = lacks_loader(file) && file_read_all(file, SIZE_MAX, &contents) &&
                  memmem(contents.bytes, contents.length, section, sizeof section);
    close(file);
    text_release(&contents);
    if (!closed) return true;
    error_set(error, "%s is linked with -static, so Heddle cannot enter it", path);
    return error_help(error, "link it without -static");
}
