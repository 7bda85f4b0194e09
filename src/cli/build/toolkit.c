#include "cli/build/toolkit.h"

#include "support/file.h"
#include "support/process.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *toolkit_user_folder(struct arena *arena) {
    const char *data = folder_of_user(arena, "XDG_DATA_HOME", ".local/share");
    return data ? arena_format(arena, "%s/toolkit", data) : NULL;
}

// Only there may the command lean on the toolkit that it was built with.
static bool is_in_build_tree(void) {
    char self[PATH_MAX], built[PATH_MAX];
    return realpath("/proc/self/exe", self) && realpath(HEDDLE_BUILD_COMMAND, built) &&
           strcmp(self, built) == 0;
}

static const char *search_for_nvcc(struct arena *arena) {
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), toolkit_user_folder(arena),
                           "/usr/local/cuda", "/opt/cuda"};
    const char *nvcc = process_find(arena, "nvcc");
    for (size_t i = 0; !nvcc && i < COUNT_OF(roots); i++)
        if (roots[i]) nvcc = process_find(arena, arena_format(arena, "%s/bin/nvcc", roots[i]));
    return nvcc || !is_in_build_tree() ? nvcc : process_find(arena, HEDDLE_BUILD_NVCC);
}

// nvcc looks for its parts beside the name by which it was started, so a link to it must be
// followed; a link to anything else, such as ccache, must not.
static const char *follow_link(struct arena *arena, const char *nvcc) {
    char real[PATH_MAX];
    bool is_nvcc = realpath(nvcc, real) && strcmp(path_name(real), "nvcc") == 0;
    return is_nvcc ? arena_format(arena, "%s", real) : nvcc;
}

const char *toolkit_find(struct arena *arena, const char *tool, struct error *error) {
    const char *named = getenv("HEDDLE_NVCC");
    bool is_named = named && *named;
    const char *path = is_named ? process_find(arena, named) : search_for_nvcc(arena);
    if (path) path = follow_link(arena, path);
    if (path && strcmp(tool, "nvcc") != 0) {
        path = process_find(arena, arena_format(arena, "%s/%s", path_folder(arena, path), tool));
        if (!path) path = process_find(arena, tool);
    }
    if (path) return path;
    error_set(error, "cannot find %s, which is part of NVIDIA's CUDA compiler%s%s", tool,
              is_named ? ": HEDDLE_NVCC is " : "", is_named ? named : "");
    error_help(error, "`heddle doctor --install` fetches it, with no need for a GPU or root; or "
                      "set HEDDLE_NVCC to the path of your nvcc");
    return NULL;
}

static const char *library_under(struct arena *arena, const char *root, const char *name) {
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    for (size_t i = 0; root && i < COUNT_OF(folders); i++) {
        const char *path = arena_format(arena, "%s/%s/%s", root, folders[i], name);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}

const char *toolkit_find_cupti(struct arena *arena) {
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12"};
    struct error ignored;
    const char *path = getenv("HEDDLE_CUPTI"), *nvcc = toolkit_find(arena, "nvcc", &ignored);
    const char *root = nvcc ? path_folder(arena, path_folder(arena, nvcc)) : NULL;
    for (size_t i = 0; !path && i < COUNT_OF(names); i++) {
        path = library_under(arena, root, names[i]);
        if (!path) path = library_under(arena, toolkit_user_folder(arena), names[i]);
        if (!path && dlopen(names[i], RTLD_LAZY)) path = names[i];
    }
    return path;
}

unsigned toolkit_nearest_architecture(const char *nvcc, unsigned wanted) {
    static const char prefix[] = "compute_";
    struct text list = {0}, ignored = {0};
    struct error error;
    int status;
    process_run(&(struct process){.arguments = (const char *[]){nvcc, "--list-gpu-arch", NULL},
                                  .output = &list,
                                  .errors = &ignored},
                &status, &error);
    unsigned oldest = 0, newest_accepted = 0;
    for (const char *at = text_string(&list); (at = strstr(at, prefix)); at++) {
        unsigned architecture = (unsigned)strtoul(at + strlen(prefix), NULL, 10);
        if (!oldest || architecture < oldest) oldest = architecture;
        if (architecture <= wanted && architecture > newest_accepted)
            newest_accepted = architecture;
    }
    text_release(&list);
    text_release(&ignored);
    return newest_accepted ? newest_accepted : oldest ? oldest : wanted;
}
