// In a ptxas that the program starts, itself or through nvcc: keeps its input when it ends well.
#include "preload/compilers/compilers.h"

#include "code/ptx_files.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 1 << 30 };

static const char *output_of(char **arguments) {
    for (; *arguments; arguments++) {
        size_t length = strcspn(*arguments, "=");
        if ((length == strlen("-o") && strncmp(*arguments, "-o", length) == 0) ||
            (length == strlen("--output-file") &&
             strncmp(*arguments, "--output-file", length) == 0))
            return (*arguments)[length] ? *arguments + length + 1 : arguments[1];
    }
    return "elf.o";
}

static bool add_file(struct text *bundle, enum bundle_kind kind, const char *path,
                     struct text *contents) {
    struct error ignored;
    if (!file_read(path, LARGEST_FILE, contents, &ignored)) return false;
    bundle_add(bundle, (struct bundle_part){kind, path, contents->bytes, contents->length});
    return true;
}

// A client that wrote the source for nvcc removes it afterwards.
static void add_input(struct text *bundle, const char *path) {
    struct arena arena = {0};
    struct text ptx = {0};
    struct ptx_file file;
    add_file(bundle, BUNDLE_CODE, path, &ptx);
    for (const char *at = text_string(&ptx); ptx_next_file(&arena, &at, &file);) {
        struct text source = {0};
        if (path_has_suffix(file.path, ".cu")) add_file(bundle, BUNDLE_SOURCE, file.path, &source);
        text_release(&source);
    }
    text_release(&ptx);
    arena_release(&arena);
}

static void keep_input(int status, void *arguments) {
    struct text bundle = {0}, cubin = {0};
    struct error ignored;
    struct stat file;
    const char *output = output_of(arguments);
    if (status != 0 || !output || stat(output, &file) != 0 || !S_ISREG(file.st_mode)) return;
    for (char **argument = arguments; *argument; argument++)
        if (path_has_suffix(*argument, ".ptx")) add_input(&bundle, *argument);
    if (bundle.length && file_read(output, LARGEST_FILE, &cubin, &ignored))
        bundle_keep(cubin.bytes, cubin.length, &bundle);
    text_release(&cubin);
    text_release(&bundle);
}

// Triton also has a ptxas-blackwell.
__attribute__((constructor)) static void watch_ptxas(int count, char **arguments) {
    if (count > 1 && strncmp(path_name(arguments[0]), "ptxas", strlen("ptxas")) == 0)
        on_exit(keep_input, arguments + 1);
}
