// heddle doctor: what is installed, what is missing, and the command that gets it.
#include "cli/build/toolkit.h"
#include "cli/command.h"
#include "device/driver.h"
#include "preload/runtime_library.h"
#include "report/document.h"
#include "support/cache_folder.h"
#include "support/file.h"
#include "support/process.h"
#include "support/units.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OLDEST_NVCC = 12, NEWEST_NVCC = 13 };

#define REINSTALL "install Heddle again, and keep its bin/ and lib/ side by side"

struct doctor_options {
    bool install;
};

struct verdict {
    bool present;
    const char *detail, *remedy;
};

static struct verdict found(const char *detail) {
    return (struct verdict){true, detail, NULL};
}

static struct verdict missing(const char *detail, const char *remedy) {
    return (struct verdict){false, detail, remedy};
}

// All that the program prints. `status` is negative if it could not be started.
static const char *ask(struct arena *arena, const char *program, const char *question,
                       int *status) {
    struct text answer = {0};
    struct error error;
    struct process process = {.arguments = (const char *[]){program, question, NULL},
                              .output = &answer,
                              .errors = &answer};
    if (!process_run(&process, status, &error)) {
        *status = -1;
        text_add(&answer, error.message);
    }
    const char *result = arena_format(arena, "%s", text_string(&answer));
    text_release(&answer);
    return result;
}

static const char *first_line(struct arena *arena, const char *text) {
    return arena_string(arena, text, strcspn(text, "\n"));
}

static struct verdict examine_nvcc(struct arena *arena) {
    struct error error;
    const char *nvcc = toolkit_find(arena, "nvcc", &error);
    if (!nvcc) return missing("needed to build source files", "heddle doctor --install");
    int status;
    const char *release = strstr(ask(arena, nvcc, "--version", &status), "release ");
    const char *number = release ? release + strlen("release ") : "";
    long major = strtol(number, NULL, 10);
    if (major >= OLDEST_NVCC && major <= NEWEST_NVCC)
        return found(
            arena_format(arena, "%.*s, %s", (int)strspn(number, "0123456789."), number, nvcc));
    const char *folder = toolkit_user_folder(arena);
    return missing(
        arena_format(arena, "%s is not from CUDA %d or %d", nvcc, OLDEST_NVCC, NEWEST_NVCC),
        arena_format(arena, "heddle doctor --install && export HEDDLE_NVCC=%s/bin/nvcc",
                     folder ? folder : "..."));
}

static struct verdict examine_host_compiler(struct arena *arena) {
    int status;
    const char *version = ask(arena, "g++", "-dumpfullversion", &status);
    if (status != 0) return missing("nvcc builds host code with it", "sudo apt-get install g++");
    return found(
        arena_format(arena, "%s, %s", first_line(arena, version), process_find(arena, "g++")));
}

static struct verdict examine_runtime(struct arena *arena) {
    static const char *const parts[] = {SHIM_LIBRARY, DRIVER_LIBRARY, RUNTIME_LIBRARY};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *path = command_private_file(arena, parts[i]);
        if (access(path, R_OK) != 0) return missing(arena_format(arena, "no %s", path), REINSTALL);
    }
    return found(path_folder(arena, command_private_file(arena, parts[0])));
}

// The loader's status for a library that it cannot find is 127.
static struct verdict examine_kernel_compiler(struct arena *arena) {
    const char *path = command_private_file(arena, "heddle-compile");
    int status;
    const char *answer = first_line(arena, ask(arena, path, "--version", &status));
    if (status >= 0 && status < 126) return found(path);
    return missing(answer, REINSTALL);
}

static struct verdict examine_cpu(struct arena *arena) {
    unsigned count = process_usable_cores();
    const char *vectors = __builtin_cpu_supports("avx512f") ? "AVX-512"
                          : __builtin_cpu_supports("avx2")  ? "AVX2"
                                                            : "SSE";
    return found(arena_format(arena, "%u core%s with %s", count, plural(count), vectors));
}

static struct verdict examine_cache(struct arena *arena) {
    const char *folder = cache_folder(arena, "programs");
    if (folder && access(folder, W_OK) == 0) return found(path_folder(arena, folder));
    return missing("every run builds and compiles afresh",
                   "set HEDDLE_CACHE_DIR to a folder that only you can write to");
}

static struct verdict examine_gpu(struct arena *arena) {
    struct heddle_device device;
    if (!driver_devices(&device, 1))
        return missing("only tune and compare use one; without it they estimate", NULL);
    return found(
        arena_format(arena, "%s, sm_%u", device.title, heddle_device_architecture(&device)));
}

static struct verdict examine_cupti(struct arena *arena) {
    const char *cupti = toolkit_find_cupti(arena);
    return cupti ? found(cupti)
                 : missing("tune and compare time a GPU through it", "heddle doctor --install");
}

static const struct {
    const char *name;
    bool required;
    struct verdict (*examine)(struct arena *arena);
} parts[] = {
    {"nvcc", true, examine_nvcc},       {"g++", true, examine_host_compiler},
    {"runtime", true, examine_runtime}, {"compiler", true, examine_kernel_compiler},
    {"cpu", true, examine_cpu},         {"cache", false, examine_cache},
    {"gpu", false, examine_gpu},        {"cupti", false, examine_cupti},
};

static void print_verdict(struct terminal *out, size_t part, struct verdict verdict) {
    if (verdict.present)
        terminal_styled(out, STYLE_GREEN, "  %-9s", "ok");
    else if (parts[part].required)
        terminal_styled(out, STYLE_RED, "  %-9s", "missing");
    else
        terminal_styled(out, STYLE_YELLOW, "  %-9s", "none");
    terminal_print(out, "%-10s%s\n", parts[part].name, verdict.detail);
    if (verdict.remedy) terminal_print(out, "%21sto get it: %s\n", "", verdict.remedy);
}

static bool install_toolkit(struct arena *arena, struct error *error) {
    const char *folder = toolkit_user_folder(arena);
    if (!folder) return error_set(error, "there is nowhere to install: set HOME or XDG_DATA_HOME");
    const char *arguments[] = {command_private_file(arena, "install-toolkit"), folder, NULL};
    int status;
    if (!process_run(&(struct process){.arguments = arguments}, &status, error)) return false;
    if (status == 0) return true;
    error_set(error, "could not install nvcc into %s", folder);
    return error_help(error, "it needs pip, a way to PyPI and about 350 MB");
}

static int doctor(struct invocation *invocation) {
    struct arena *arena = &invocation->arena;
    struct error error;
    if (((const struct doctor_options *)invocation->own)->install &&
        !install_toolkit(arena, &error))
        return command_failed(invocation, &error);
    bool prints = !command_report_takes_stdout(invocation);
    if (prints) terminal_styled(&invocation->out, STYLE_BOLD, "heddle " HEDDLE_VERSION "\n");
    json_t *list = json_array();
    bool ready = true;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct verdict verdict = parts[i].examine(arena);
        ready &= verdict.present || !parts[i].required;
        if (prints) print_verdict(&invocation->out, i, verdict);
        json_array_append_new(list, document_object((struct document_field[]){
                                        {"name", document_string(parts[i].name)},
                                        {"required", json_boolean(parts[i].required)},
                                        {"present", json_boolean(verdict.present)},
                                        {"detail", document_string(verdict.detail)},
                                        {"remedy", document_string(verdict.remedy)},
                                        {0},
                                    }));
    }
    if (prints)
        terminal_print(&invocation->out, "%s\n",
                       ready ? "Ready. Try `heddle run prog.cu`." : "Not ready: see above.");
    json_t *document = document_create("doctor", invocation->device->name);
    json_object_set_new(document, "ready", json_boolean(ready));
    json_object_set_new(document, "parts", list);
    bool saved = command_save_json(invocation, document);
    json_decref(document);
    return saved ? 0 : STATUS_HEDDLE_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what is installed, what is missing and how to get it",
    .description = "Says what is installed, what is missing and how to get it.\n",
    .takes = TAKES_JSON,
    .options =
        (const struct command_option[]){
            {"--install", NULL, "first fetch a pinned nvcc into ~/.local/share/heddle", OPTION_FLAG,
             .offset = offsetof(struct doctor_options, install)},
            {0},
        },
    .own_size = sizeof(struct doctor_options),
    .run = doctor,
};
