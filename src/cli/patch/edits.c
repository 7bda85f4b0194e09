#include "cli/patch/edits.h"

#include <ctype.h>
#include <string.h>

static const char *skip_spaces(const char *at) {
    while (isspace((unsigned char)*at)) at++;
    return at;
}

// The next comma or >>> outside brackets, or null.
static const char *end_of_expression(const char *at) {
    while (at && *at && *at != ',' && *at != ';' && strncmp(at, ">>>", 3) != 0)
        at = strchr("([{", *at) ? code_skip_brackets(at) : at + 1;
    return at && (*at == ',' || *at == '>') ? at : NULL;
}

// Back over a name with its scopes and template arguments.
static const char *start_of_name(const char *code, const char *end) {
    const char *at = end;
    while (at > code && isspace((unsigned char)at[-1])) at--;
    for (int depth = 0; at > code; at--) {
        depth +=
            (at[-1] == '>' && (at - 1 == code || at[-2] != '-')) - (depth > 0 && at[-1] == '<');
        if (!depth && !isalnum((unsigned char)at[-1]) && !strchr("_:<.", at[-1])) break;
    }
    return at;
}

bool site_find(const struct draft *draft, const struct location *place, struct launch_site *site) {
    *site = (struct launch_site){.file = draft_find(draft, place->file)};
    if (!site->file) return false;
    const char *code = site->file->code, *line = code;
    for (uint32_t n = 1; n < place->line && line; n++)
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
    if (!line) return false;
    // The line lies somewhere in the launch's statement, which must be the only launch there.
    const char *start = line, *end = line + strcspn(line, "\n");
    while (start > code && !strchr(";{}", start[-1])) start--;
    if (!memmem(start, (size_t)(end - start), "<<<", 3)) end += strcspn(end, ";");
    site->opening = memmem(start, (size_t)(end - start), "<<<", 3);
    if (!site->opening || memmem(site->opening + 3, (size_t)(end - site->opening - 3), "<<<", 3))
        return false;
    site->kernel = start_of_name(code, site->opening);
    site->comma = end_of_expression(site->opening + 3);
    site->closing = site->block_end =
        site->comma && *site->comma == ',' ? end_of_expression(site->comma + 1) : NULL;
    while (site->closing && *site->closing == ',')
        site->closing = end_of_expression(site->closing + 1);
    while (site->closing && site->closing[3] == '>') site->closing++;
    return site->closing && skip_spaces(site->kernel) < site->opening;
}

const char *site_text(const struct draft *draft, const char *start, const char *end) {
    char *text = arena_format(draft->arena, "%.*s", (int)(end - start), start), *to = text;
    for (const char *at = skip_spaces(text); *at;
         at = isspace((unsigned char)*at) ? skip_spaces(at) : at + 1)
        *to++ = isspace((unsigned char)*at) ? ' ' : *at;
    to[to > text && to[-1] == ' ' ? -1 : 0] = '\0';
    return text;
}

static const char *as_dim3(struct arena *arena, const char *expression) {
    bool is_one = strncmp(expression, "dim3(", 5) == 0 && !*code_skip_brackets(expression + 4);
    return is_one ? expression : arena_format(arena, "dim3(%s)", expression);
}

// The new grid is worked out from the old one, so that it suits every size that the old does.
static bool spell_shape(struct draft *draft, const struct launch_site *site,
                        const struct conclusion *conclusion) {
    struct arena *arena = draft->arena;
    const struct launch_shape *old = &conclusion->original->shape, *new = &conclusion->best->shape;
    const enum axis_equivalence *axes = conclusion->result->summary.axes;
    bool swapped = conclusion->best->rewrites.swapped;
    const char *grid = as_dim3(arena, site_text(draft, site->opening + 3, site->comma));
    const char *block = as_dim3(arena, site_text(draft, site->comma + 1, site->block_end));
    const char *lengths = NULL, *uneven = NULL;
    for (unsigned axis = 0; axis < 3; axis++) {
        unsigned own = swapped && axis < 2 ? !axis : axis, side = new->block[axis];
        char name = "xyz"[own];
        const char *extent = arena_format(arena, "%s.%c * %s.%c", grid, name, block, name);
        const char *length = axes[own] == AXIS_STRIDED ? arena_format(arena, "%u", new->grid[axis])
                             : side == 1
                                 ? extent
                                 : arena_format(arena, "(%s + %u) / %u", extent, side - 1, side);
        if (axis &&
            new->grid[2] * new->block[2] * (axis == 1 ? new->grid[1] * new->block[1] : 1) == 1 &&
            shape_extent(old, own) == 1)
            break;
        lengths = lengths ? arena_format(arena, "%s, %s", lengths, length) : length;
        if (axes[own] != AXIS_STRIDED && axes[own] != AXIS_GUARDED && side > 1)
            uneven = arena_format(arena, "%s%s%s %% %u", uneven ? uneven : "", uneven ? " || " : "",
                                  extent, side);
    }
    if (uneven && swapped) return false;
    const char *new_block =
        arena_format(arena, "%s", units_dim3(new->block[0], new->block[1], new->block[2]).text);
    draft_replace(draft, site->file, site->opening + 3, site->block_end,
                  uneven ? arena_format(arena, "%s ? %s : dim3(%s), %s ? %s : %s", uneven, grid,
                                        lengths, uneven, block, as_dim3(arena, new_block))
                         : arena_format(arena, "dim3(%s), %s", lengths, new_block));
    return true;
}

bool edit_shape(struct draft *draft, const struct launch_site *site,
                const struct conclusion *conclusion) {
    const struct launch_edit *edit = &conclusion->edit;
    const enum axis_equivalence *axes = conclusion->result->summary.axes;
    if (!edit->any_size || !edit->configuration || axes[0] == AXIS_EXACT || axes[1] == AXIS_EXACT)
        return spell_shape(draft, site, conclusion);
    draft_replace(draft, site->file, site->opening + 3, site->block_end, edit->configuration);
    return true;
}

struct definition {
    struct draft_file *file;
    const char *name, *parameters, *body, *end;
};

// Only of a kernel that is named just twice, there and at the launch.
static bool find_definition(const struct draft *draft, const struct launch_site *site,
                            struct definition *found) {
    const char *name = site_text(draft, site->kernel, site->opening);
    unsigned mentions = 0;
    FOR_EACH_ITEM (file, &draft->files)
        for (const char *code = (*file)->code, *at = code; (at = code_find_word(code, at, name));
             at++)
            if (at != site->kernel)
                *found = (struct definition){*file, at, skip_spaces(at + strlen(name)), NULL, NULL},
                mentions++;
    if (mentions != 1 || *found->parameters != '(' || !draft_name(draft, found->file)) return false;
    found->body = code_skip_brackets(found->parameters);
    found->end = found->body && *skip_spaces(found->body) == '{'
                     ? code_skip_brackets(skip_spaces(found->body))
                     : NULL;
    return found->end;
}

static bool holds(const char *start, const char *end, const char *text) {
    return memmem(start, (size_t)(end - start), text, strlen(text));
}

static const char *const index_names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};

// Whether a macro or another function could be reading the indices for the kernel.
static bool has_indices_elsewhere(const struct draft *draft, const struct definition *definition) {
    FOR_EACH_ITEM (file, &draft->files)
        for (const char *code = (*file)->code, *at = code;
             (at = code_find_word(code, at, "threadIdx")); at++) {
            const char *owner = at;
            while (owner > code && strncmp(owner, "__global__", 10) != 0 &&
                   strncmp(owner, "__device__", 10) != 0 && *owner != '#')
                owner--;
            if (strncmp(owner, "__global__", 10) != 0 &&
                (at < definition->body || at >= definition->end))
                return true;
        }
    return false;
}

static void swap_indices(struct draft *draft, const struct definition *definition) {
    const char *code = definition->file->code;
    for (size_t i = 0; i < COUNT_OF(index_names); i++)
        for (const char *at = definition->body;
             (at = code_find_word(code, at, index_names[i])) && at < definition->end; at++) {
            const char *axis = skip_spaces(skip_spaces(at + strlen(index_names[i])) + 1);
            if (*axis == 'x' || *axis == 'y')
                draft_replace(draft, definition->file, axis, axis + 1, *axis == 'x' ? "y" : "x");
        }
}

static void restrict_pointers(struct draft *draft, const struct definition *definition) {
    for (const char *start = definition->parameters + 1, *end; start < definition->body;
         start = end + 1) {
        end = start + strcspn(start, ",)");
        const char *star = memrchr(start, '*', (size_t)(end - start));
        if (star && !holds(start, end, "__restrict"))
            draft_replace(draft, definition->file, star + 1, star + 1,
                          isspace((unsigned char)star[1]) ? " __restrict__" : "__restrict__ ");
    }
}

bool edit_kernel(struct draft *draft, const struct launch_site *site,
                 const struct conclusion *conclusion) {
    const struct rewrites *rewrites = &conclusion->best->rewrites;
    struct definition definition = {0};
    if (rewrites_count(rewrites) >
            0U + rewrites->swapped + rewrites->distinct + (rewrites->resident > 0) ||
        !find_definition(draft, site, &definition) ||
        (rewrites->distinct && !conclusion->offer->all_distinct) ||
        (rewrites->swapped && has_indices_elsewhere(draft, &definition)))
        return false;
    const char *declaration = definition.name;
    while (declaration > definition.file->code && !strchr(";}", declaration[-1])) declaration--;
    bool same_shape =
        !rewrites->swapped && memcmp(&conclusion->best->shape, &conclusion->original->shape,
                                     sizeof(struct launch_shape)) == 0;
    if ((rewrites->resident && holds(declaration, definition.name, "__launch_bounds__")) ||
        (!same_shape && !spell_shape(draft, site, conclusion)))
        return false;
    if (rewrites->swapped) swap_indices(draft, &definition);
    if (rewrites->distinct) restrict_pointers(draft, &definition);
    if (rewrites->resident)
        draft_replace(draft, definition.file, definition.name, definition.name,
                      arena_format(draft->arena, "__launch_bounds__(%u, %u) ",
                                   (unsigned)shape_threads(&conclusion->best->shape),
                                   rewrites->resident));
    return true;
}

bool edit_define(struct draft *draft, const struct define *define) {
    bool found = false;
    FOR_EACH_ITEM (item, &draft->files) {
        struct draft_file *file = *item;
        if (!file->source || !draft_name(draft, file)) continue;
        const char *start = file->code + strlen(file->text) - span_length(file->source->text);
        FOR_EACH_ITEM (directive, &file->source->directives) {
            if (!span_is(directive->keyword, "define") ||
                !span_is(directive->operand, define->name))
                continue;
            const char *value = start + (directive->operand.end - file->source->text.start);
            const char *end = start + (directive->whole.end - file->source->text.start);
            while (end > value && isspace((unsigned char)end[-1])) end--;
            const char *spelled = arena_format(draft->arena, " %s", define->value);
            if (strcmp(site_text(draft, value, end), define->value) != 0)
                draft_replace(draft, file, value, end, spelled);
            found = true;
        }
    }
    return found;
}
