// Rewrites the `.file` and `.loc` directives of PTX, so that they name lines that the user can
// read.
#include "code/code.h"

#include "cache/key.h"
#include "code/ptx_files.h"
#include "code/strings.h"
#include "support/cache_folder.h"
#include "support/file.h"
#include "support/python.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SOURCE = 4 << 20, DISK_LIMIT = 64 << 20 };

struct moved_file {
    struct ptx_file file; // with the path at which it can be read now
    struct line_origin *origins;
    size_t line_count;
};

struct mover {
    struct arena arena;
    const struct code *code;
    bool has_read_scripts;
    LIST_OF(struct split_text) scripts;
    // Of one text.
    LIST_OF(struct moved_file) files;
    unsigned long first_script_number;
    bool *script_used;
};

static const char *read_whole(struct arena *arena, const char *path) {
    struct text contents = {0};
    struct error ignored;
    const char *whole = file_read(path, LARGEST_SOURCE, &contents, &ignored)
                            ? arena_string(arena, text_string(&contents), contents.length)
                            : NULL;
    text_release(&contents);
    return whole;
}

static void read_scripts(struct mover *mover) {
    if (mover->has_read_scripts) return;
    mover->has_read_scripts = true;
    struct words paths = {0};
    python_user_files(&mover->arena, &paths);
    FOR_EACH_ITEM (path, &paths) {
        const char *text = path_has_suffix(*path, ".py") ? read_whole(&mover->arena, *path) : NULL;
        if (text) LIST_PUSH(&mover->arena, &mover->scripts, split_text(&mover->arena, *path, text));
    }
}

// A compiler makes the name that it is given absolute. Null if several sources bear the name.
static const char *kept_source(const struct code *code, const char *path) {
    const char *found = NULL;
    FOR_EACH_ITEM (source, &code->sources) {
        if (strcmp(path_name(source->name), path_name(path)) != 0) continue;
        if (found && strcmp(found, source->bytes) != 0) return NULL;
        found = source->bytes;
    }
    return found;
}

static const char *save_copy(struct arena *arena, const char *path, const char *source) {
    struct error ignored;
    const char *root = cache_folder(arena, "sources");
    if (!root) return path;
    const char *folder =
        arena_format(arena, "%s/%016" PRIx64, root,
                     key_with_bytes((struct cache_key){0}, source, strlen(source)).low);
    const char *copy = arena_format(arena, "%s/%s", folder, path_name(path));
    cache_folder_touch(folder);
    if (read_whole(arena, copy)) return copy;
    if (!folder_create(folder, &ignored) || !file_replace(copy, source, strlen(source), &ignored))
        return path;
    cache_folder_trim(root, DISK_LIMIT);
    return copy;
}

static void consider_file(struct mover *mover, struct ptx_file file) {
    struct arena *arena = &mover->arena;
    const char *source = kept_source(mover->code, file.path);
    if (!source && !(python_is_present() && path_has_suffix(file.path, ".cu"))) return;
    const char *on_disk = read_whole(arena, file.path);
    if (!source && !on_disk) return;
    if (source && (!on_disk || strcmp(source, on_disk) != 0))
        file.path = save_copy(arena, file.path, source);
    read_scripts(mover);
    struct split_text split = split_text(arena, file.path, source ? source : on_disk);
    LIST_PUSH(arena, &mover->files,
              (struct moved_file){
                  file, strings_find(arena, &split, mover->scripts.items, mover->scripts.count),
                  split.lines.count});
}

static const struct moved_file *moved_file(const struct mover *mover, unsigned long number) {
    FOR_EACH_ITEM (moved, &mover->files)
        if (moved->file.number == number) return moved;
    return NULL;
}

// Copies a file's number and a line's, and returns what follows them.
static const char *move_position(struct mover *mover, const char *at, struct text *out) {
    char *rest;
    unsigned long file = strtoul(at, &rest, 10), line = strtoul(rest, &rest, 10);
    const struct moved_file *moved = moved_file(mover, file);
    if (moved && line - 1 < moved->line_count && moved->origins[line - 1].script) {
        size_t script = (size_t)(moved->origins[line - 1].script - mover->scripts.items);
        mover->script_used[script] = true;
        file = mover->first_script_number + script;
        line = moved->origins[line - 1].line;
    }
    text_format(out, " %lu %lu", file, line);
    return rest;
}

static void move_location(struct mover *mover, const char *numbers, const char *end,
                          struct text *out) {
    text_add(out, "\t.loc");
    const char *rest = move_position(mover, numbers, out);
    const char *call = rest < end ? memmem(rest, (size_t)(end - rest), "inlined_at", 10) : NULL;
    if (call) {
        call += strlen("inlined_at");
        text_append(out, rest, (size_t)(call - rest));
        rest = move_position(mover, call, out);
    }
    if (rest < end) text_append(out, rest, (size_t)(end - rest));
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// LLVM counts the lines of inline assembly as if they followed in the source.
static void rewrite(struct mover *mover, const char *text, struct text *out) {
    bool in_assembly = false;
    for (const char *line = text, *end; *line; line = end) {
        const char *word = line + strspn(line, " \t");
        end = strchrnul(line, '\n');
        end += *end == '\n';
        struct ptx_file file;
        if (starts_with(word, "// begin inline asm")) in_assembly = true;
        if (starts_with(word, "// end inline asm")) in_assembly = false;
        bool is_location = starts_with(word, ".loc\t") || starts_with(word, ".loc ");
        if (is_location && in_assembly)
            text_add(out, "\n");
        else if (is_location)
            move_location(mover, word + strlen(".loc"), end, out);
        else if (ptx_read_file(&mover->arena, word, &file) && moved_file(mover, file.number))
            ptx_write_file(out, moved_file(mover, file.number)->file);
        else
            text_append(out, line, (size_t)(end - line));
    }
    text_add(out, "\n");
    for (size_t i = 0; i < mover->scripts.count; i++)
        if (mover->script_used[i])
            ptx_write_file(out, (struct ptx_file){mover->first_script_number + i,
                                                  mover->scripts.items[i].path});
}

static void restore_text(struct mover *mover, struct arena *arena, struct ptx_text *text) {
    struct ptx_file file;
    bool is_python = false;
    mover->files.count = mover->first_script_number = 0;
    for (const char *at = text->bytes; ptx_next_file(&mover->arena, &at, &file);) {
        mover->first_script_number = max_u64(mover->first_script_number, file.number + 1);
        is_python |= path_has_suffix(file.path, ".py");
        consider_file(mover, file);
    }
    if (!mover->files.count && !is_python) return;
    struct text out = {0};
    mover->script_used = ARENA_NEW(&mover->arena, bool, mover->scripts.count + 1);
    rewrite(mover, text->bytes, &out);
    *text = (struct ptx_text){arena_string(arena, out.bytes, out.length), out.length};
    text_release(&out);
}

void code_restore_lines(struct arena *arena, struct code *code) {
    struct mover mover = {.code = code};
    if (!code->sources.count && !python_is_present()) return;
    FOR_EACH_ITEM (text, &code->texts) restore_text(&mover, arena, text);
    arena_release(&mover.arena);
}
