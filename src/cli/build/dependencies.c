#include "cli/build/dependencies.h"

#include "support/file.h"
#include "support/map.h"

#include <string.h>

static const char *list_path(struct arena *arena, const char *folder) {
    return arena_format(arena, "%s/dependencies", folder);
}

const char *dependencies_variable(struct arena *arena, const char *folder) {
    return arena_format(arena, "SUNPRO_DEPENDENCIES=%s product", list_path(arena, folder));
}

// The next name in a makefile's rule, with make's escapes undone. Empty at the end.
static const char *next_dependency(struct arena *arena, const char **rest) {
    const char *at = *rest;
    while (*at == ' ' || *at == '\n' || (at[0] == '\\' && at[1] == '\n')) at++;
    struct text name = {0};
    for (; *at && *at != ' ' && *at != '\n'; at++) {
        if ((at[0] == '\\' && at[1] && strchr(" \t#", at[1])) || (at[0] == '$' && at[1] == '$'))
            at++;
        text_append(&name, at, 1);
    }
    *rest = at;
    const char *result = arena_string(arena, text_string(&name), name.length);
    text_release(&name);
    return result;
}

bool dependencies_read(struct arena *arena, const char *folder, struct words *headers) {
    struct text rules = {0};
    struct error ignored;
    struct map seen = {0};
    bool listed = file_read(list_path(arena, folder), SIZE_MAX, &rules, &ignored);
    const char *rest = text_string(&rules);
    for (const char *name; *(name = next_dependency(arena, &rest));) {
        if (strcmp(name, "product:") == 0 || strstr(name, folder)) continue;
        void **slot = map_slot(arena, &seen, name, strlen(name));
        if (!*slot) words_add(arena, headers, name);
        *slot = headers;
    }
    text_release(&rules);
    return listed;
}
