// .file and .loc: which of the user's lines an instruction is charged to.
#include "ptx/parser.h"

struct source_file {
    const char *path;
    bool in_toolkit;
};

struct location {
    uint32_t file, line, column;
};

// The layouts of NVIDIA's installer, its wheels, conda and distributions' packages.
static bool is_toolkit_header(const char *path) {
    static const char *const fragments[] = {
        "-linux/include/",       "/bin/../include/",       "/bin/..//include/",
        "/include/cccl/",        "/include/crt/",          "/include/c++/",
        "/nvidia/cu13/include/", "/cuda_runtime/include/", "/cuda/include/",
    };
    for (size_t i = 0; i < COUNT_OF(fragments); i++)
        if (strstr(path, fragments[i])) return true;
    return strncmp(path, "/usr/include/", strlen("/usr/include/")) == 0;
}

void position_read_file(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    parser_count_declaration(parser);
    uint32_t number = lexer_count(lexer, UINT32_MAX, "a file number");
    const char *path = lexer_string(lexer, parser->arena);
    if (lexer->token.kind == TOKEN_STRING) {
        const char *name = lexer_string(lexer, parser->arena);
        path = *name == '/' ? name : arena_format(parser->arena, "%s/%s", path, name);
    }
    while (lexer_take(lexer, ',')) lexer_expect(lexer, TOKEN_NUMBER);
    struct source_file *file = ARENA_NEW(parser->arena, struct source_file, 1);
    *file = (struct source_file){path, is_toolkit_header(path)};
    *map_slot(parser->arena, &parser->source->modules[parser->module].files, &number,
              sizeof number) = file;
}

static struct location read_numbers(struct lexer *lexer) {
    struct location location;
    location.file = lexer_count(lexer, UINT32_MAX, "a file number");
    location.line = lexer_count(lexer, UINT32_MAX, "a line number");
    location.column = lexer_count(lexer, UINT32_MAX, "a column number");
    return location;
}

static struct ptx_position position_at(const struct parser *parser, struct location location) {
    const struct source_file *file = map_get(&parser->source->modules[parser->module].files,
                                             &location.file, sizeof location.file);
    if (!file) return (struct ptx_position){0};
    return (struct ptx_position){
        .file = file->path, .line = location.line, .in_toolkit = file->in_toolkit};
}

// `inlined_at` names the caller by its numbers, and the latest .loc with those says who called it.
void position_read_location(struct parser *parser, struct arena *scratch,
                            struct locations *locations) {
    struct lexer *lexer = &parser->lexer;
    struct location location = read_numbers(lexer);
    struct ptx_position position = position_at(parser, location);
    while (lexer_take(lexer, ',')) {
        if (lexer_take_text(lexer, "function_name")) {
            if (!lexer_take(lexer, TOKEN_SUFFIX)) lexer_expect(lexer, TOKEN_WORD);
            if (lexer_take(lexer, '+')) lexer_expect(lexer, TOKEN_NUMBER);
            continue;
        }
        if (!lexer_take_text(lexer, "inlined_at")) lexer_unexpected(lexer, "`inlined_at`");
        struct location call = read_numbers(lexer);
        const struct ptx_position *known = map_get(&locations->resolved, &call, sizeof call);
        struct ptx_position caller = known ? *known : position_at(parser, call);
        if (position.in_toolkit && caller.file && !caller.in_toolkit) position = caller;
    }
    void **slot = map_slot(scratch, &locations->resolved, &location, sizeof location);
    if (!*slot) *slot = ARENA_NEW(scratch, struct ptx_position, 1);
    *(struct ptx_position *)*slot = position;
    // Line 0 marks code that the compiler moved or made up; the line before is the best guess.
    if (position.line) locations->current = position;
}
