// The PTX reaches the compiler through files in memory, so no disk need be writable and a kill
// leaves nothing behind.
#include "cache/compiler.h"

#include "support/file.h"
#include "support/process.h"
#include "support/words.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct command_line {
    struct arena arena;
    struct words words;
    LIST_OF(int) files;
};

static void add_word(struct command_line *line, const char *word) {
    words_add(&line->arena, &line->words, word);
}

static void add_variant(struct command_line *line, const struct abi_variant *variant) {
    add_word(line, "--tier");
    add_word(line, abi_tier_name(variant->tier));
    if (!abi_tier_is_fast(variant->tier)) return;
    if (variant->is_careful) add_word(line, "--careful");
    if (variant->may_alias) add_word(line, "--may-alias");
    add_word(line, "--block");
    add_word(line, arena_format(&line->arena, "%u,%u,%u", variant->block[0], variant->block[1],
                                variant->block[2]));
}

// The compiler opens each file by its name in /proc, so no other child inherits it.
static bool add_texts(struct command_line *line, const struct ptx_text *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int file = file_in_memory();
        if (file < 0) return false;
        LIST_PUSH(&line->arena, &line->files, file);
        struct descriptor_path path;
        if (!file_write_all(file, texts[i].bytes, texts[i].length) || !file_path_of(file, &path))
            return false;
        add_word(line, arena_format(&line->arena, "%s", path.text));
    }
    return true;
}

static enum compiler_answer interpret(int status, const char *kernel, const char *errors,
                                      struct error *error) {
    if (status == 0) return COMPILER_DONE;
    int cause_length = (int)strcspn(errors, "\n");
    if (status == 1 && cause_length) {
        const char *remedy = errors + cause_length + (errors[cause_length] != '\0');
        error_set(error, "%.*s", cause_length, errors);
        error_help(error, "%.*s", (int)strcspn(remedy, "\n"), remedy);
        return COMPILER_REFUSED;
    }
    error_set(error, "heddle-compile ended with %s %d while compiling %s%s%.*s",
              status > 128 ? "signal" : "status", status > 128 ? status - 128 : status, kernel,
              cause_length ? ": " : "", cause_length, errors);
    error_help(error, "run `heddle doctor`; if all is well and memory did not run out, this is a "
                      "fault in Heddle");
    return COMPILER_FAILED;
}

static enum compiler_answer run(const struct compiler *compiler, struct command_line *line,
                                const char *kernel, struct text *object, struct error *error) {
    const char *environment[] = {
        compiler->cpu ? arena_format(&line->arena, "HEDDLE_CPU=%s", compiler->cpu) : "HEDDLE_CPU",
        NULL};
    struct text errors = {0};
    struct process process = {.arguments = line->words.items,
                              .environment = environment,
                              .output = object,
                              .errors = &errors};
    int status;
    enum compiler_answer answer = COMPILER_FAILED;
    if (process_run(&process, &status, error))
        answer = interpret(status, kernel, text_string(&errors), error);
    else
        error_help(error, "`heddle doctor` says what is missing");
    text_release(&errors);
    return answer;
}

enum compiler_answer compiler_run(const struct compiler *compiler, const struct ptx_text *texts,
                                  size_t text_count, const char *kernel,
                                  const struct abi_variant *variant, struct text *object,
                                  struct error *error) {
    struct command_line line = {0};
    add_word(&line, compiler->path);
    add_word(&line, "--kernel");
    add_word(&line, kernel);
    add_variant(&line, variant);

    enum compiler_answer answer = COMPILER_FAILED;
    if (add_texts(&line, texts, text_count))
        answer = run(compiler, &line, kernel, object, error);
    else
        error_set(error, "cannot pass PTX to the compiler through /proc: %s", strerror(errno));
    FOR_EACH_ITEM (file, &line.files) close(*file);
    arena_release(&line.arena);
    return answer;
}
