#include "cli/build/build.h"

#include "cli/build/cache.h"
#include "cli/build/dependencies.h"
#include "cli/build/staging.h"
#include "cli/process/interruption.h"
#include "report/source.h"
#include "support/disguise.h"
#include "support/file.h"
#include "support/process.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct build {
    struct invocation *invocation;
    struct arena *arena;
    struct build_request request;
    struct sources sources;
    struct words flags; // the user's, for nvcc
    const char *nvcc;
    const char *folder; // temporary
    char here[PATH_MAX];
    struct built built;
};

// Remedies for what nvcc and the linker say.
static const char *const remedies[][2] = {
    {"undefined reference to `main'", "name the file that has main() too"},

    {"undefined reference", "name every source file of the program, and link a library with "
                            "--nvcc-flag -lNAME"},
    {"gcc: No such file", "nvcc needs a C++ compiler: sudo apt-get install g++"},
    {"execute 'cc1plus", "nvcc needs a C++ compiler: sudo apt-get install g++"},
    {"unsupported GNU version", "name an older compiler, as in --nvcc-flag -ccbin=g++-12"},
    {"No such file or directory", "add the header's folder with -I DIR"},
};

static bool accept_flags(struct build *build, struct error *error) {
    FOR_EACH_ITEM (flag, &build->invocation->options.nvcc_flags) {
        const char *special = strpbrk(*flag, "$`;|&<>()\"\\\n");
        if (special) {
            error_set(error, "nvcc would let a shell interpret the %c in --nvcc-flag '%s'",
                      *special, *flag);
            return error_help(error, "Heddle's own -D and -I take any text");
        }
        // "-Xcompiler -fopenmp" is two words to nvcc.
        size_t name = strcspn(*flag, " =");
        bool is_pair = **flag == '-' && (*flag)[name] == ' ';
        words_add(build->arena, &build->flags,
                  is_pair ? arena_string(build->arena, *flag, name) : *flag);
        if (is_pair) words_add(build->arena, &build->flags, *flag + name + 1);
    }
    return true;
}

// `names` are separated by spaces.
static bool has_flag(const struct build *build, const char *names) {
    const char *spaced = arena_format(build->arena, " %s ", names);
    FOR_EACH_ITEM (flag, &build->flags)
        if (strstr(spaced, arena_format(build->arena, " %.*s ", (int)strcspn(*flag, "="), *flag)))
            return true;
    return false;
}

// Objects, libraries and files of options are inputs that the cache cannot follow.
static bool has_hidden_inputs(const struct build *build) {
    FOR_EACH_ITEM (flag, &build->flags)
        if (**flag == '-' ? strncmp(*flag, "-L", 2) == 0 : access(*flag, F_OK) == 0) return true;
    return has_flag(build, "--library-path -optf --options-file -Xlinker --linker-options");
}

static void add_words(struct text *key, const char *name, const struct words *words) {
    FOR_EACH_ITEM (word, words) record_add(key, name, *word);
}

static struct build_cache open_cache(const struct build *build) {
    static const char *const variables[] = {
        "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",  "NVCC_CCBIN",   "CPATH",
        "C_INCLUDE_PATH",     "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "INCLUDES",
        "LIBRARIES",          "PTXAS_FLAGS",        "CUDAFE_FLAGS"};
    struct arena *arena = build->arena;
    if (has_hidden_inputs(build)) return (struct build_cache){0};
    struct text key = {0};
    record_begin(&key, HEDDLE_VERSION);
    const char *tools[] = {"/proc/self/exe", build->nvcc, process_find(arena, "gcc"),
                           process_find(arena, "g++")};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        record_add(&key, "tool", build_cache_stamp(arena, tools[i]));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        record_add(&key, variables[i], getenv(variables[i]));
    const struct build_request *request = &build->request;
    uint64_t choices[] = {request->product, request->architecture, request->machine_code,
                          build->sources.named_count};
    record_add_numbers(&key, "request", choices, COUNT_OF(choices));
    record_add(&key, "here", build->here);
    add_words(&key, "flag", &build->flags);
    add_words(&key, "define", &build->sources.defines);
    add_words(&key, "include", &build->sources.include_folders);
    FOR_EACH_ITEM (file, &build->sources.files) {
        record_add(&key, "file", (*file)->path);
        record_add_number(&key, "length", span_length((*file)->text));
        text_append(&key, (*file)->text.start, span_length((*file)->text));
    }
    struct build_cache cache = build_cache_open(arena, &key);
    text_release(&key);
    return cache;
}

static void add_quoted(struct text *file, const char *flag, const char *value, const char *after) {
    text_format(file, "\"%s", flag);
    for (; *value; value++) text_format(file, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    text_format(file, "%s\"\n", after);
}

// Paths reach the host compiler in a file of options, which no shell sees.
static bool write_host_options(const struct build *build, const char *path, struct error *error) {
    const struct sources *sources = &build->sources;
    struct text file = {0};
    for (size_t i = 0; i < sources->named_count; i++)
        add_quoted(&file, "-iquote", path_folder(build->arena, sources->files.items[i]->path), "");
    FOR_EACH_ITEM (folder, &sources->include_folders) add_quoted(&file, "-I", *folder, "");
    // __FILE__ reads as it would had the user run nvcc here.
    if (strlen(build->here) > 1 && !strchr(build->here, '='))
        add_quoted(&file, "-fmacro-prefix-map=", source_disguise_path(build->arena, build->here),
                   "/=");
    bool written = file_replace(path, file.bytes, file.length, error);
    text_release(&file);
    return written;
}

static bool names_architecture(const struct build *build) {
    return has_flag(build, "-arch --gpu-architecture -gencode --generate-code");
}

static bool prepare_arguments(struct build *build, struct words *arguments, struct error *error) {
    struct arena *arena = build->arena;
    const char *host_options = arena_format(arena, "%s/host-options", build->folder);
    const char *fixed[] = {build->nvcc,
                           "-g",
                           "-Wno-deprecated-gpu-targets",
                           "-o",
                           build->built.path,
                           arena_format(arena, "-Xcompiler=@%s", host_options)};
    for (size_t i = 0; i < COUNT_OF(fixed); i++) words_add(arena, arguments, fixed[i]);
    if (!has_flag(build, "-G --device-debug")) words_add(arena, arguments, "-lineinfo");
    if (!names_architecture(build))
        words_add(arena, arguments, arena_format(arena, "-arch=sm_%u", build->built.architecture));
    if (build->request.product == BUILD_FATBIN)
        words_add(arena, arguments, "-fatbin");
    else if (!build->request.machine_code && !has_flag(build, "-cudart --cudart"))
        words_add(arena, arguments, "-cudart=shared");
    if (!staging_write(&build->sources, build->folder, arguments, error)) return false;
    FOR_EACH_ITEM (flag, &build->flags) words_add(arena, arguments, *flag);
    return write_host_options(build, host_options, error);
}

static bool run_nvcc(const struct build *build, const struct words *arguments,
                     struct text *messages, int *status, struct error *error) {
    const char *environment[] = {arena_format(build->arena, "TMPDIR=%s", build->folder),
                                 dependencies_variable(build->arena, build->folder),
                                 "DEPENDENCIES_OUTPUT", NULL};
    text_release(messages);
    return process_run(&(struct process){.arguments = arguments->items,
                                         .environment = environment,
                                         .output = messages,
                                         .errors = messages},
                       status, error);
}

static bool needs_separate_compilation(const struct build *build, const char *messages) {
    return !has_flag(build, "-rdc --relocatable-device-code") &&
           ((build->sources.named_count > 1 &&
             (strstr(messages, "Unresolved extern function") ||
              strstr(messages, "treated as a static definition"))) ||
            strstr(messages, "requires separate compilation"));
}

// Links the toolkit's libraries whose functions the linker missed. Returns whether there were any.
static bool add_libraries(const struct build *build, const char *messages,
                          struct words *arguments) {
    static const char *const libraries[][2] = {
        {"cublas", "-lcublas"}, {"cublasLt", "-lcublasLt"},   {"cufft", "-lcufft"},
        {"curand", "-lcurand"}, {"cusparse", "-lcusparse"},   {"cusolver", "-lcusolver"},
        {"nvrtc", "-lnvrtc"},   {"nvJitLink", "-lnvJitLink"}, {"cuInit", "-lcuda"},
        {"cuCtx", "-lcuda"},    {"cuMem", "-lcuda"},          {"cuTensorMap", "-lcuda"}};
    size_t before = arguments->count;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strstr(messages,
                   arena_format(build->arena, "undefined reference to `%s", libraries[i][0])))
            words_add(build->arena, arguments, libraries[i][1]);
    return arguments->count > before;
}

static bool explain_failure(const struct build *build, const char *messages, struct error *error) {
    error_set(error, "nvcc could not build %s", build->invocation->options.sources.items[0]);
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (strstr(messages, remedies[i][0])) return error_help(error, "%s", remedies[i][1]);
    return error_help(error, "mend what nvcc says above, and run it again");
}

static bool compile(struct build *build, struct error *error) {
    struct terminal *log = &build->invocation->log;
    struct words arguments = {0};
    if (!prepare_arguments(build, &arguments, error)) return false;
    terminal_status(log, "heddle: building %s", build->invocation->options.sources.items[0]);
    struct text messages = {0};
    int status;
    bool ran = run_nvcc(build, &arguments, &messages, &status, error);
    if (ran && needs_separate_compilation(build, text_string(&messages))) {
        words_add(build->arena, &arguments, "-rdc=true");
        ran = run_nvcc(build, &arguments, &messages, &status, error);
    }
    if (ran && add_libraries(build, text_string(&messages), &arguments))
        ran = run_nvcc(build, &arguments, &messages, &status, error);
    terminal_clear_status(log);
    const char *said =
        staging_restore_names(&build->sources, build->folder, text_string(&messages));
    if (status != 0 || !log->quiet) terminal_print(log, "%s", said);
    bool built = ran && (status == 0 || explain_failure(build, said, error));
    text_release(&messages);
    return built;
}

static const char *product_name(const struct build *build) {
    const char *name = path_name(build->sources.files.items[0]->path), *suffix = strrchr(name, '.');
    if (build->request.product == BUILD_FATBIN) return "kernels.fatbin";
    return suffix && *name != '.' ? arena_string(build->arena, name, (size_t)(suffix - name))
                                  : "program";
}

static bool make_folder(struct build *build, struct error *error) {
    const char *preferred = getenv("TMPDIR");
    build->folder = folder_temporary(build->arena, error);
    if (!build->folder || is_plain_word(build->folder)) return build->folder;
    path_remove(build->folder);
    char *plain = arena_format(build->arena, "/tmp/heddle-XXXXXX");
    build->folder = mkdtemp(plain);
    return build->folder ||
           error_set(error, "nvcc cannot work under %s, and /tmp is not writable", preferred);
}

static bool build_afresh(struct build *build, const struct build_cache *cache,
                         struct error *error) {
    if (!make_folder(build, error)) return false;
    build->built = (struct built){
        .path = arena_format(build->arena, "%s/product", build->folder),
        .architecture = toolkit_nearest_architecture(build->nvcc, build->request.architecture)};
    struct words headers = {0};
    bool built = compile(build, error);
    if (built && !(dependencies_read(build->arena, build->folder, &headers) &&
                   build_cache_store(cache, product_name(build), &headers, &build->built)))
        words_add(build->arena, &build->invocation->temporaries, build->folder);
    else
        path_remove(build->folder);
    return built;
}

// A signal stops nvcc at once, and us when its files are gone.
static bool build_tidily(struct build *build, const struct build_cache *cache,
                         struct error *error) {
    struct interruption interruption;
    interruption_defer(&interruption);
    bool built = build_afresh(build, cache, error);
    interruption_allow(&interruption);
    return built;
}

const char *build_sources(struct invocation *invocation, const struct build_request *request,
                          struct error *error) {
    struct arena *arena = &invocation->arena;
    struct build build = {.invocation = invocation, .arena = arena, .request = *request};
    if (!request->architecture)
        build.request.architecture = heddle_device_architecture(invocation->device);
    if (!getcwd(build.here, sizeof build.here)) build.here[0] = '\0';
    if (!sources_read(&build.sources, arena, &invocation->options, &request->defines, error) ||
        !accept_flags(&build, error) || !(build.nvcc = toolkit_find(arena, "nvcc", error)))
        return NULL;
    struct build_cache cache = open_cache(&build);
    if (!build_cache_find(&cache, &build.built) && !build_tidily(&build, &cache, error))
        return NULL;
    if (build.built.architecture != build.request.architecture && !names_architecture(&build))
        terminal_note(&invocation->log,
                      "this nvcc cannot build for sm_%u, so the code is for its nearest, sm_%u",
                      build.request.architecture, build.built.architecture);
    return build.built.path;
}

bool build_mentions(struct invocation *invocation, const char *name) {
    struct arena arena = {0};
    struct sources sources;
    struct error ignored;
    // A source that cannot be read is the build's to report.
    bool found =
        !sources_read(&sources, &arena, &invocation->options, &(struct words){0}, &ignored) ||
        sources_use(&sources, name);
    arena_release(&arena);
    return found;
}
