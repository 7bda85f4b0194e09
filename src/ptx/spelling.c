// Looks words up in the tables, and names the features that Heddle leaves out.
#include "ptx/parser.h"

#include <stdio.h>

static void add(struct arena *arena, struct map *spellings, const char *prefix, const char *word,
                struct spelling spelling) {
    char key[64];
    int length = snprintf(key, sizeof key, "%s%s", prefix, word);
    *map_slot(arena, spellings, key, length) = arena_copy(arena, &spelling, 1, sizeof spelling);
}

void spellings_fill(struct arena *arena, struct map *spellings) {
    static const struct {
        const char *word;
        struct spelling spelling;
    } others[] = {
        {"shared::cta", {SPELLS_SPACE, PTX_SHARED}},
        {"param::entry", {SPELLS_SPACE, PTX_PARAM}},
        {"param::func", {SPELLS_SPACE, PTX_PARAM}},
        {"v2", {SPELLS_VECTOR, 2}},
        {"v4", {SPELLS_VECTOR, 4}},
        {"v8", {SPELLS_VECTOR, 8}},
    };
    for (unsigned i = 0; i < PTX_OPCODE_COUNT; i++)
        if (ptx_opcode_operands(i))
            add(arena, spellings, "", ptx_opcode_name(i), (struct spelling){SPELLS_OPCODE, i});
    for (unsigned i = 1; i < PTX_MODIFIER_COUNT; i++)
        add(arena, spellings, ".", ptx_modifier_name(i), (struct spelling){SPELLS_MODIFIER, i});
    for (unsigned i = 1; i < PTX_TYPE_COUNT; i++)
        add(arena, spellings, ".", ptx_type_name(i), (struct spelling){SPELLS_TYPE, i});
    for (unsigned i = PTX_GLOBAL; i <= PTX_PARAM; i++)
        add(arena, spellings, ".", ptx_space_name(i), (struct spelling){SPELLS_SPACE, i});
    for (unsigned i = 0; i < PTX_SPECIAL_COUNT; i++) {
        const char *name = ptx_special_name(i), *axis = strchr(name, '.');
        if (!axis)
            add(arena, spellings, "", name, (struct spelling){SPELLS_SPECIAL, i});
        else if (axis[1] == 'x')
            add(arena, spellings, "", arena_string(arena, name, axis - name),
                (struct spelling){SPELLS_VECTOR_SPECIAL, i});
    }
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add(arena, spellings, ".", others[i].word, others[i].spelling);
}

const struct spelling *spelling_of(const struct parser *parser, struct token token) {
    return map_get(&parser->source->spellings, token.text, token.length);
}

unsigned spelling_take(struct parser *parser, unsigned kind) {
    const struct spelling *spelling = spelling_of(parser, parser->lexer.token);
    if (!spelling || spelling->kind != kind) return 0;
    lexer_advance(&parser->lexer);
    return spelling->value;
}

static const char *feature_of(struct token word) {
    static const struct {
        const char *fragment, *feature;
    } features[] = {
        {"clusterlaunchcontrol", "cluster launch control"},
        {"tcgen05", "fifth-generation tensor core instructions"},
        {"multimem", "multicast memory"},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (memmem(word.text, word.length, features[i].fragment, strlen(features[i].fragment)))
            return features[i].feature;
    return NULL;
}

void spelling_refuse(struct parser *parser, const char *what, struct token word) {
    const char *feature = feature_of(word);
    if (feature)
        lexer_refuse(&parser->lexer, "Heddle does not support %s, which `%.*s` needs", feature,
                     TOKEN_TEXT(word));
    lexer_fail(&parser->lexer, "Heddle does not know the %s `%.*s`", what, TOKEN_TEXT(word));
}
