// The tuned code must not outlive the source that it was made from. So the assembler copies each
// source file into the program, and the header compares what it finds there, and the macros given
// from outside, with what it was tuned for.
#include "cli/patch/header.h"

#include "cli/build/toolkit.h"
#include "support/file.h"
#include "support/process.h"
#include "support/utf8.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

extern const char launcher_cuh[];

// As heddle_digest in launcher.cuh. Counts the bytes that it takes in.
static uint64_t digest_of(const char *text, size_t size, size_t *length) {
    uint64_t digest = UINT64_C(14695981039346656037);
    *length = 0;
    for (const char *at = text; at < text + size; at++) {
        if (*at == '\r') continue;
        digest = (digest ^ (unsigned char)*at) * UINT64_C(1099511628211);
        ++*length;
    }
    return digest;
}

static bool is_named(const struct draft *draft, const struct draft_file *file) {
    return file->source && file->source->index < draft->sources.named_count;
}

// Nothing after the last piece of device code can change a kernel. Zero if there is none.
static size_t end_of_device_code(const struct draft_file *file) {
    static const char *const marks[] = {"__global__", "__device__", "__constant__", "#"};
    size_t end = 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        for (const char *at = file->code; (at = strstr(at, marks[i])); at++) {
            const char *stop = at + strcspn(at, *at == '#' ? "\n" : ";{");
            if (*at == '#' && !memmem(at, (size_t)(stop - at), "include", strlen("include")))
                continue;
            stop = *stop == '{' ? code_skip_brackets(stop) : stop;
            end = max_u64(end, stop ? (size_t)(stop - file->code) : SIZE_MAX);
        }
    return end;
}

static bool is_watched(const struct draft *draft, const struct draft_file *file) {
    return file->source && draft_name(draft, file) &&
           (!is_named(draft, file) || path_has_suffix(file->path, ".cu"));
}

static const char *symbol_of(const struct draft *draft, const struct draft_file *file) {
    size_t length;
    const char *name = draft_name(draft, file);
    return arena_format(draft->arena, "heddle_source_%08" PRIx32,
                        (uint32_t)digest_of(name, strlen(name), &length));
}

static const char *watch_of(const struct draft *draft, const struct draft_file *file) {
    const char *symbol = symbol_of(draft, file);
    return arena_format(
        draft->arena,
        "#ifndef __CUDA_ARCH__ // lets tuned kernels notice when this file changes\n"
        "__asm__(\".ifndef %s; .pushsection .rodata; .weak %s\\n\"\n"
        "        \"%s: .incbin \\\"\" __FILE__ \"\\\"; .byte 0; .popsection; .endif\");\n"
        "#endif\n",
        symbol, symbol, symbol);
}

static bool reaches(const struct user_file *from, const struct user_file *to, unsigned depth) {
    for (size_t i = 0; from != to && depth < 16 && i < from->directives.count; i++)
        if (from->included[i] && reaches(from->included[i], to, depth + 1)) return true;
    return from == to;
}

static bool find_predefined(struct arena *arena, struct text *macros, struct error *error) {
    const char *arguments[] = {
        toolkit_find(arena, "nvcc", error), "-E", "-Xcompiler=-dM", "-x", "cu", "/dev/null", NULL};
    struct text messages = {0};
    int status;
    bool ran = arguments[0] &&
               process_run(
                   &(struct process){.arguments = arguments, .output = macros, .errors = &messages},
                   &status, error);
    text_release(&messages);
    return ran && (status == 0 || error_set(error, "nvcc could not list its macros"));
}

static void add_macro_test(const struct draft *draft, struct text_span name, const char *predefined,
                           struct text *tests) {
    const char *word = arena_string(draft->arena, name.start, span_length(name));
    const char **define = sources_find_define(&draft->sources, name);
    if (*word == '_' || span_is(name, "defined") ||
        strstr(predefined, arena_format(draft->arena, "#define %s ", word)) ||
        strstr(text_string(tests), arena_format(draft->arena, "#ifdef %s\n", word)))
        return;
    if (!define) {
        text_format(tests, "#ifdef %s\n    same = false;\n#endif\n", word);
        return;
    }
    const char *value = strchr(*define, '=');
    text_format(tests,
                "#ifdef %s\n    same &= strcmp(HEDDLE_VALUE(%s), HEDDLE_VALUE(%s)) == 0;\n#else\n  "
                "  same = false;\n#endif\n",
                word, word, value ? value + 1 : "1");
}

// Those given now, and those that the sources test. The header comes first, and sees no others.
static void add_macro_tests(const struct draft *draft, const char *predefined, struct text *tests) {
    FOR_EACH_ITEM (define, &draft->sources.defines)
        add_macro_test(draft, span_of_identifier(*define), predefined, tests);
    FOR_EACH_ITEM (file, &draft->files) {
        if (!is_watched(draft, *file)) continue;
        const char *start = (*file)->code + utf8_mark_length((*file)->text);
        FOR_EACH_ITEM (directive, &(*file)->source->directives) {
            if (strncmp(directive->keyword.start, "if", 2) != 0 &&
                !span_is(directive->keyword, "elif"))
                continue;
            const char *end = start + (directive->whole.end - (*file)->source->text.start);
            for (const char *at = start + (directive->keyword.end - (*file)->source->text.start);
                 at < end;) {
                size_t length = macro_name_length(at);
                if (length)
                    add_macro_test(draft, (struct text_span){at, at + length}, predefined, tests);
                at += length ? length : max_u64(strspn(at, "0123456789xXuUlL"), 1);
            }
        }
    }
}

static void add_freshness(const struct draft *draft, const char *name, const char *predefined,
                          struct text *header) {
    struct text tests = {0};
    FOR_EACH_ITEM (file, &draft->files) {
        if (!is_watched(draft, *file)) continue;
        bool whole = !is_named(draft, *file);
        const char *symbol = symbol_of(draft, *file),
                   *text = draft_text(draft, *file, whole ? SIZE_MAX : end_of_device_code(*file));
        size_t length;
        uint64_t digest = digest_of(text, strlen(text) + whole, &length);
        text_format(header, "extern \"C\" const char %s[] __attribute__((weak));\n", symbol);
        // A header that the preprocessor passes over is not there.
        text_format(&tests, "    same &= %s%s %s heddle_digest(%s, %zu) == %" PRIu64 "U;\n",
                    whole ? "!" : "", symbol, whole ? "||" : "&&", symbol, length, digest);
    }
    add_macro_tests(draft, predefined, &tests);
    text_format(
        header,
        "\nstatic bool heddle_sources_are_as_tuned() {\n    bool same = true;\n%s    if (!same)\n"
        "        fputs(\"%s: the source or its macros have changed, so the kernels run "
        "untuned\\n\", stderr);\n"
        "    return same;\n}\n",
        text_string(&tests), name);
    text_release(&tests);
}

static void add_site(const struct tuned_site *site, size_t number, uint32_t architecture,
                     struct text *header) {
    for (size_t i = 0; i < site->conclusions.count; i++) {
        const struct conclusion *conclusion = site->conclusions.items[i];
        text_format(header, "\n// %s\n", conclusion->result->summary.kernel);
        FOR_EACH_ITEM (rewrite, &conclusion->rewrites) text_format(header, "//   %s\n", *rewrite);
        const char *rest = conclusion->offer->launcher;
        for (const char *at; (at = strstr(rest, "HEDDLE_NAME")); rest = at + strlen("HEDDLE_NAME"))
            text_format(header, "%.*sheddle_tuned_%zu_%zu", (int)(at - rest), rest, number, i + 1);
        text_add(header, rest);
    }
    text_format(header,
                "\nstatic bool heddle_tuned_%zu(const heddle_call &call) {\n"
                "    static const bool is_fresh = heddle_sources_are_as_tuned();\n"
                "    return is_fresh && heddle_device_is(%u) && (",
                number, architecture);
    for (size_t i = 0; i < site->conclusions.count; i++)
        text_format(header, "%sheddle_tuned_%zu_%zu(call)", i ? " || " : "", number, i + 1);
    text_add(header, ");\n}\n");
}

// A launch may leave a template's arguments to be deduced, which a pointer to the kernel cannot.
static void redirect(struct draft *draft, const struct tuned_site *tuned, size_t number) {
    const struct launch_site *site = &tuned->site;
    const char *kernel = site_text(draft, site->kernel, site->opening);
    const char *arguments = strchr(tuned->conclusions.items[0]->result->summary.kernel, '<');
    draft_replace(draft, site->file, site->kernel, site->opening + 3,
                  arena_format(draft->arena, "heddle_launch(heddle_tuned_%zu, %s%s, ", number,
                               kernel, arguments && !strchr(kernel, '<') ? arguments : ""));
    draft_replace(draft, site->file, site->closing, site->closing + 3, ")");
}

static const char *header_path(const struct draft *draft, const struct draft_file *file) {
    const char *stem = arena_string(draft->arena, file->path, strlen(file->path) - strlen(".cu"));
    const char *path = arena_format(draft->arena, "%s.tuned.cuh", stem);
    for (unsigned n = 2; access(path, F_OK) == 0; n++)
        path = arena_format(draft->arena, "%s.tuned%u.cuh", stem, n);
    return path;
}

static bool launches_any(const struct draft *draft, const struct draft_file *file,
                         const struct tuned_sites *sites) {
    FOR_EACH_ITEM (tuned, sites)
        if (is_named(draft, file) && reaches(file->source, tuned->site.file->source, 0))
            return true;
    return false;
}

static bool add_watches(struct draft *draft, const struct tuned_sites *sites, struct error *error) {
    FOR_EACH_ITEM (item, &draft->files) {
        struct draft_file *file = *item;
        if (!is_watched(draft, file)) continue;
        if (strpbrk(draft_name(draft, file), "\"\\\n") || strstr(file->text, "heddle_source_"))
            return error_set(
                error, "%s has been patched before, or has a name that an #include cannot spell",
                draft_name(draft, file));
        const char *include = launches_any(draft, file, sites)
                                  ? arena_format(draft->arena, "#include \"%s\"\n",
                                                 path_name(header_path(draft, file)))
                                  : "";
        const char *start = file->code + utf8_mark_length(file->text);
        draft_replace(draft, file, start, start,
                      arena_format(draft->arena, "%s%s", include, watch_of(draft, file)));
    }
    return true;
}

bool header_add(struct draft *draft, const struct tuned_sites *sites, uint32_t architecture,
                struct error *error) {
    struct text predefined = {0};
    for (size_t i = 0; i < sites->count; i++) redirect(draft, &sites->items[i], i + 1);
    bool done =
        add_watches(draft, sites, error) && find_predefined(draft->arena, &predefined, error);
    for (size_t named = 0; done && named < draft->sources.named_count; named++) {
        const struct draft_file *file = draft->files.items[named];
        if (!is_watched(draft, file) || !launches_any(draft, file, sites)) continue;
        const char *path = header_path(draft, file);
        struct text header = {0};
        text_format(&header,
                    "// Written by heddle tune --patch. Each tuned kernel runs only if its launch "
                    "is as it assumes, and\n"
                    "// otherwise the original does. To tune again, first take the patch "
                    "back.\n#pragma once\n\n%s\n",
                    launcher_cuh);
        add_freshness(draft, path_name(path), text_string(&predefined), &header);
        for (size_t i = 0; i < sites->count; i++)
            if (reaches(file->source, sites->items[i].site.file->source, 0))
                add_site(&sites->items[i], i + 1, architecture, &header);
        draft_add(draft, path, header.bytes);
        text_release(&header);
    }
    text_release(&predefined);
    return done;
}
