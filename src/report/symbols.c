// Only a program's own debug information is read: nothing is looked for elsewhere or downloaded.
#include "report/symbols.h"

#include "report/source.h"
#include "support/disguise.h"
#include "support/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct module {
    Dwarf *dwarf; // null without debug information
    int descriptor;
};

struct symbols {
    struct arena arena;
    struct map modules_by_path, places_by_stack;
    LIST_OF(struct module *) modules;
};

struct symbols *symbols_create(void) {
    return allocate_zeroed(1, sizeof(struct symbols));
}

void symbols_destroy(struct symbols *symbols) {
    if (!symbols) return;
    FOR_EACH_ITEM (module, &symbols->modules) {
        dwarf_end((*module)->dwarf);
        close((*module)->descriptor);
    }
    arena_release(&symbols->arena);
    free(symbols);
}

static Dwarf *open_module(struct symbols *symbols, const char *path) {
    void **slot = map_slot(&symbols->arena, &symbols->modules_by_path, path, strlen(path));
    if (*slot) return ((struct module *)*slot)->dwarf;
    struct module *module = *slot = ARENA_NEW(&symbols->arena, struct module, 1);
    module->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (module->descriptor < 0) return NULL;
    module->dwarf = dwarf_begin(module->descriptor, DWARF_C_READ);
    if (module->dwarf)
        LIST_PUSH(&symbols->arena, &symbols->modules, module);
    else
        close(module->descriptor);
    return module->dwarf;
}

// Clang writes no index of addresses, so a miss in the index is not final.
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit) {
    if (dwarf_addrdie(dwarf, address, unit)) return true;
    for (Dwarf_CU *next = NULL; dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0) return true;
    return false;
}

static bool accept_place(struct arena *arena, Dwarf_Die *unit, const char *file, uint64_t line,
                         struct location *place) {
    if (!file || line == 0) return false;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char *path = *file != '/' && folder ? arena_format(arena, "%s/%s", folder, file)
                                        : arena_format(arena, "%s", file);
    source_reveal_paths(path);
    if (source_is_foreign(path)) return false;
    *place = (struct location){.file = path, .line = (uint32_t)line};
    return true;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
    return value;
}

static bool is_function(Dwarf_Die *scope) {
    return dwarf_tag(scope) == DW_TAG_subprogram || dwarf_tag(scope) == DW_TAG_inlined_subroutine;
}

// The scopes around an address, innermost first, through each function that it was inlined into.
static int find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes) {
    Dwarf_Die *lexical = NULL;
    bool found = dwarf_getscopes(unit, address, &lexical) > 0;
    int count = found ? dwarf_getscopes_die(lexical, scopes) : 0;
    free(lexical);
    return count;
}

// A launch goes through a host function that has the kernel's name and line, and from there to a
// stub whose name holds the kernel's, mangled. Neither is where the user wrote the launch.
static bool is_generated(const char *function, const char **stub) {
    static const char stub_prefix[] = "__device_stub_";
    if (!function) return false;
    if (strncmp(function, stub_prefix, strlen(stub_prefix)) == 0) *stub = function;
    if (strstr(function, stub_prefix)) return true;
    const char *called_stub = *stub;
    *stub = NULL;
    char mangled[256];
    int length = (int)strcspn(function, "<");
    snprintf(mangled, sizeof mangled, "%d%.*s", length, length, function);
    return called_stub && strstr(called_stub, mangled);
}

static bool search_frame(struct arena *arena, Dwarf *dwarf, Dwarf_Addr address, const char **stub,
                         struct location *place) {
    Dwarf_Die unit, *scopes = NULL;
    Dwarf_Files *files;
    if (!dwarf || !find_unit(dwarf, address, &unit) || dwarf_getsrcfiles(&unit, &files, NULL))
        return false;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    dwarf_lineno(row, &line);
    int count = find_scopes(&unit, address, &scopes);
    bool found = count <= 0 && accept_place(arena, &unit, file, (uint64_t)line, place);
    for (int i = 0; i < count && !found; i++) {
        if (!is_function(&scopes[i])) continue;
        found = !is_generated(dwarf_diename(&scopes[i]), stub) &&
                accept_place(arena, &unit, file, (uint64_t)line, place);
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) break;
        file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    free(scopes);
    return found;
}

static void search_stack(struct symbols *symbols, const char *frames, struct location *place) {
    const char *stub = NULL;
    char *rest = arena_string(&symbols->arena, frames, strlen(frames));
    for (char *frame; (frame = strsep(&rest, "\n"));) {
        char *path;
        if (*frame == '@') {
            uint32_t line = (uint32_t)strtoul(frame + 1, &path, 10);
            *place = (struct location){.file = path + 1, .line = line};
            return;
        }
        // A return address may already belong to the next line.
        Dwarf_Addr call = strtoull(frame, &path, 16) - 1;
        if (*path == ' ' &&
            search_frame(&symbols->arena, open_module(symbols, path + 1), call, &stub, place))
            return;
    }
}

bool symbols_locate(struct symbols *symbols, struct location *location) {
    if (!location->frames) return false;
    void **slot = map_slot(&symbols->arena, &symbols->places_by_stack, location->frames,
                           strlen(location->frames));
    struct location *place = *slot;
    if (!place) {
        place = *slot = ARENA_NEW(&symbols->arena, struct location, 1);
        search_stack(symbols, location->frames, place);
    }
    if (!place->file) return false;
    location->file = place->file;
    location->line = place->line;
    return true;
}
