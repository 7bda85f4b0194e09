#include "report/source.h"

#include "support/file.h"
#include "support/map.h"
#include "support/utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SOURCE_MAX_BYTES = 64 << 20 };

bool source_check_encoding(const char *path, const char *text, struct error *error) {
    if (strncmp(text, "\xff\xfe", 2) != 0 && strncmp(text, "\xfe\xff", 2) != 0) return true;
    error_set(error, "cannot read %s: it is saved as UTF-16", path);
    return error_help(error, "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`");
}

// Lines end as the compiler counts them: at LF, CRLF or a lone CR.
static void split_lines(struct arena *arena, struct text *contents, struct source_file *file) {
    char *at = contents->bytes, *end = at + contents->length;
    at += utf8_mark_length(at);
    while (at < end) {
        char *line = at;
        while (at < end && *at != '\n' && *at != '\r') at++;
        size_t ending = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        *at = '\0';
        at += ending;
        LIST_PUSH(arena, &file->lines, utf8_repair(arena, line));
    }
}

bool source_read_any(struct arena *arena, const char *path, struct source_file *file,
                     struct error *error) {
    *file = (struct source_file){0};
    struct text contents = {0};
    bool readable = file_read(path, SOURCE_MAX_BYTES, &contents, error) &&
                    source_check_encoding(path, contents.bytes, error);
    if (readable) split_lines(arena, &contents, file);
    text_release(&contents);
    return readable;
}

bool source_read(struct arena *arena, const char *path, struct source_file *file) {
    *file = (struct source_file){0};
    struct error ignored;
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           source_read_any(arena, path, file, &ignored);
}

// Each file is read once, and kept until the command ends.
const char *source_line(struct arena *arena, const char *path, uint32_t line) {
    static struct arena kept;
    static struct map files;
    void **slot = map_slot(&kept, &files, path, strlen(path));
    if (!*slot) source_read(&kept, path, *slot = ARENA_NEW(&kept, struct source_file, 1));
    const struct source_file *file = *slot;
    return line >= 1 && line <= file->lines.count
               ? arena_format(arena, "%s", file->lines.items[line - 1])
               : NULL;
}

const char *source_display_path(const char *path) {
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    if (length > 1 && strncmp(path, here, length) == 0 && path[length] == '/') path += length + 1;
    while (strncmp(path, "./", 2) == 0) path += 2;
    return path;
}

// A toolkit may be anywhere, but its headers all lie under the folder of the runtime's.
static bool is_in_toolkit(const char *path) {
    struct arena arena = {0};
    bool found = false;
    for (const char *at = path; !found && (at = strstr(at, "/include/")); at++)
        found =
            access(arena_format(&arena, "%.*s/include/cuda_runtime_api.h", (int)(at - path), path),
                   F_OK) == 0;
    arena_release(&arena);
    return found;
}

bool source_is_foreign(const char *path) {
    static const char *const system_folders[] = {"/usr/include/", "/usr/lib/", "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        if (strncmp(path, system_folders[i], strlen(system_folders[i])) == 0) return true;
    static const char *const compilers_folders[] = {"/include/c++/", "/libsanitizer/",
                                                    "/compiler-rt/"};
    for (size_t i = 0; i < COUNT_OF(compilers_folders); i++)
        if (strstr(path, compilers_folders[i])) return true;
    const char *name = path_name(path);
    return strstr(name, ".cudafe1.") || strncmp(name, "tmpxft_", 7) == 0 || *name == '<' ||
           is_in_toolkit(path);
}
