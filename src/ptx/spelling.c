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
        // Without clusters, each block is a cluster of its own.
        {"%clusterid.x", {SPELLS_SPECIAL, PTX_SPECIAL_CTAID_X}},
        {"%clusterid.y", {SPELLS_SPECIAL, PTX_SPECIAL_CTAID_Y}},
        {"%clusterid.z", {SPELLS_SPECIAL, PTX_SPECIAL_CTAID_Z}},
        {"%nclusterid.x", {SPELLS_SPECIAL, PTX_SPECIAL_NCTAID_X}},
        {"%nclusterid.y", {SPELLS_SPECIAL, PTX_SPECIAL_NCTAID_Y}},
        {"%nclusterid.z", {SPELLS_SPECIAL, PTX_SPECIAL_NCTAID_Z}},
        {"shared::cta", {SPELLS_SPACE, PTX_SHARED}},
        {"shared::cluster", {SPELLS_SPACE, PTX_SHARED}},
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
    for (unsigned i = 0; i < PTX_SPECIAL_COUNT; i++)
        add(arena, spellings, "", ptx_special_name(i), (struct spelling){SPELLS_SPECIAL, i});
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add(arena, spellings, others[i].spelling.kind == SPELLS_SPECIAL ? "" : ".", others[i].word,
            others[i].spelling);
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
        {"cluster", "thread block clusters"},
        {"mapa", "thread block clusters"},
        {"getctarank", "thread block clusters"},
        {"wgmma", "warpgroup matrix instructions (wgmma)"},
        {"tcgen05", "fifth-generation tensor core instructions"},
        {"tensor", "tensor maps"},
        {"multimem", "multicast memory"},
        {"texref", "texture references"},
        {"surfref", "surface references"},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (memmem(word.text, word.length, features[i].fragment, strlen(features[i].fragment)))
            return features[i].feature;
    return NULL;
}

void spelling_refuse(struct parser *parser, const char *what, struct token word) {
    const char *feature = feature_of(word);
    if (feature)
        lexer_fail(&parser->lexer, "Heddle does not support %s, which `%.*s` needs", feature,
                   TOKEN_TEXT(word));
    lexer_fail(&parser->lexer, "Heddle does not know the %s `%.*s`", what, TOKEN_TEXT(word));
}
