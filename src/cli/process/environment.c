#include "cli/process/environment.h"

#include "binary/elf.h"
#include "device/driver.h"
#include "preload/runtime_library.h"
#include "support/cache_folder.h"
#include "support/file.h"
#include "support/process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A CUDA process cannot ask the driver, so it gets the nearest thing in the table to a GPU that is
// present.
static const char *name_in_table(struct arena *arena, const struct heddle_device *device) {
    struct heddle_device listed;
    if (strcmp(device->name, DRIVER_DEVICE_NAME) != 0) return device->name;
    if (heddle_device_find(device->title, &listed)) return listed.name;
    return arena_format(arena, "sm_%u", heddle_device_architecture(device));
}

static const char *describe_settings(struct session *session, const char *channel) {
    const struct invocation *invocation = session->invocation;
    const struct options *options = &invocation->options;
    struct settings settings = {
        .command =
            session->settings_command ? session->settings_command : invocation->command->name,
        .channel = channel,
        .device = name_in_table(&session->arena, invocation->device),
        .compiler = command_private_file(&session->arena, "heddle-compile"),
        .gpus = (uint32_t)options->gpus,
        .threads = (uint32_t)options->threads,
        .memory = options->memory,
        .progress = invocation->log.interactive && !options->quiet,
        .kernels = {options->kernels.items, options->kernels.count, 0},
        .launch_skip = options->launch_skip,
        .launch_count = options->launch_count,
    };
    struct text line = {0};
    settings_write(&line, &settings);
    const char *variable = arena_format(&session->arena, SETTINGS_VARIABLE "=%s%s", line.bytes,
                                        text_string(&session->settings_fields));
    text_release(&line);
    return variable;
}

// NAME=VALUE, with what the user had there on the other side of a colon.
static const char *extend_variable(struct arena *arena, const char *name, const char *ours,
                                   bool ours_first) {
    const char *theirs = getenv(name);
    if (!theirs || !*theirs) return arena_format(arena, "%s=%s", name, ours);
    return arena_format(arena, "%s=%s:%s", name, ours_first ? ours : theirs,
                        ours_first ? theirs : ours);
}

// The loader splits its lists at these characters, and has no way to quote them.
static const char *loadable_folder(struct session *session, const char *folder,
                                   struct error *error) {
    if (!strpbrk(folder, " :;$")) return folder;
    struct arena *lasting = &session->invocation->arena;
    const char *temporary = folder_temporary(lasting, error);
    if (!temporary) return NULL;
    words_add(lasting, &session->invocation->temporaries, temporary);
    const char *link = arena_format(lasting, "%s/lib", temporary);
    if (!strpbrk(link, " :;$") && symlink(folder, link) == 0) return link;
    error_set(error, "a library cannot be preloaded from %s", folder);
    error_help(error, "set TMPDIR to a folder without spaces or colons in its name");
    return NULL;
}

// Any Python that the program starts finds Heddle's sitecustomize first.
static void add_python_hooks(struct session *session, const char *folder, struct words *changes) {
    struct arena *arena = &session->arena;
    const char *cache = cache_folder(arena, "python-clients");
    words_add(arena, changes,
              extend_variable(arena, "PYTHONPATH", arena_format(arena, "%s/python", folder), true));
    words_add(arena, changes, arena_format(arena, "HEDDLE_CLIENT_CACHE=%s", cache ? cache : ""));
    words_add(arena, changes,
              arena_format(arena, "HEDDLE_COMMAND=%s", session->invocation->command->name));
    words_add(arena, changes, session->on_gpu ? "HEDDLE_EMULATES=" : "HEDDLE_EMULATES=1");
}

// Only for a program that needs one, since these would shadow the copies that others bring along.
static const char *library_folders(struct session *session, const char *folder) {
    static const char *const libraries[] = {"libcublas",   "libcufft", "libcurand",
                                            "libcusparse", "libnvrtc", "libnvJitLink"};
    int descriptor =
        session->program ? open(session->program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0) return "";
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED) return "";
    struct elf_file program;
    bool needs_one = false;
    for (size_t i = 0; i < COUNT_OF(libraries) && elf_open(&program, bytes, size); i++)
        needs_one |= elf_needed_library(&program, libraries[i]) != NULL;
    munmap(bytes, size);
    struct error ignored;
    const char *nvcc = needs_one ? toolkit_find(&session->arena, "nvcc", &ignored) : NULL;
    const char *real = nvcc ? realpath(nvcc, ARENA_NEW(&session->arena, char, PATH_MAX)) : NULL;
    const char *bin = real ? path_folder(&session->arena, real) : NULL;
    return !needs_one
               ? ""
               : arena_format(
                     &session->arena, "%s:%s/stand-ins",
                     bin ? arena_format(&session->arena, ":%s/../lib64:%s/../lib", bin, bin) : "",
                     folder);
}

static bool add_preload(struct session *session, struct words *changes, struct error *error) {
    struct arena *arena = &session->arena;
    const char *library = command_private_file(arena, SHIM_LIBRARY);
    if (access(library, R_OK) != 0) {
        error_set(error, "a part of Heddle is missing: %s", library);
        return error_help(error, "install it again, and keep bin/ and lib/ side by side");
    }
    const char *folder = loadable_folder(session, path_folder(arena, library), error);
    if (!folder) return false;
    const char *preload = arena_format(arena, "%s/" COMPILERS_LIBRARY, folder);
    if (!session->on_gpu)
        preload = arena_format(arena, "%s:%s/" SHIM_LIBRARY ":%s/" DRIVER_LIBRARY, preload, folder,
                               folder);
    if (session->hooks_libc) preload = arena_format(arena, "%s:%s/" LIBC_LIBRARY, preload, folder);
    words_add(arena, changes, extend_variable(arena, "LD_PRELOAD", preload, true));
    add_python_hooks(session, folder, changes);
    // For CUDA 12's runtime, and for the driver of a process that goes without the preload.
    if (!session->on_gpu)
        words_add(arena, changes,
                  arena_format(arena, "%s%s",
                               extend_variable(arena, "LD_LIBRARY_PATH", folder, true),
                               library_folders(session, folder)));
    // AddressSanitizer would refuse to start behind any preloaded library.
    words_add(arena, changes,
              extend_variable(arena, "ASAN_OPTIONS", "verify_asan_link_order=0", false));
    return true;
}

static bool form_is_known(struct error *error) {
    const char *tier = getenv("HEDDLE_FORM");
    if (!tier || !*tier || strcmp(tier, "general") == 0 || strcmp(tier, "fast") == 0) return true;
    error_set(error, "HEDDLE_FORM is '%s', which is no form", tier);
    return error_help(error, "use general or fast, or unset it");
}

char **program_environment(struct session *session, const char *channel, struct error *error) {
    if (!form_is_known(error)) return NULL;
    struct arena *arena = &session->arena;
    struct words changes = {0};
    words_add(arena, &changes, describe_settings(session, channel));
    struct error ignored;
    const char *ptxas = getenv("HEDDLE_PTXAS") ? NULL : toolkit_find(arena, "ptxas", &ignored);
    if (ptxas) words_add(arena, &changes, arena_format(arena, "HEDDLE_PTXAS=%s", ptxas));
    if (!add_preload(session, &changes, error)) return NULL;
    FOR_EACH_ITEM (change, &session->environment) words_add(arena, &changes, *change);
    return process_environment(arena, changes.items);
}
