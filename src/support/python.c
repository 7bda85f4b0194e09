#include "support/python.h"

#include "support/map.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/types.h>

// All of these are in Python 3.10 and later. An object is a `void *`.
#define FOR_EACH_FUNCTION(X)                                                                       \
    X(int, Py_IsInitialized, (void))                                                               \
    X(void, Py_DecRef, (void *))                                                                   \
    X(void *, PyGILState_GetThisThreadState, (void))                                               \
    X(int, PyGILState_Ensure, (void))                                                              \
    X(void, PyGILState_Release, (int))                                                             \
    X(int, PyGC_Disable, (void))                                                                   \
    X(int, PyGC_Enable, (void))                                                                    \
    X(void, PyErr_Fetch, (void **, void **, void **))                                              \
    X(void, PyErr_Restore, (void *, void *, void *))                                               \
    X(void, PyErr_Clear, (void))                                                                   \
    X(void *, PyThreadState_GetFrame, (void *))                                                    \
    X(void *, PyFrame_GetBack, (void *))                                                           \
    X(void *, PyFrame_GetCode, (void *))                                                           \
    X(int, PyFrame_GetLineNumber, (void *))                                                        \
    X(void *, PyObject_GetAttrString, (void *, const char *))                                      \
    X(void *, PyUnicode_EncodeFSDefault, (void *))                                                 \
    X(char *, PyBytes_AsString, (void *))                                                          \
    X(void *, PyImport_GetModuleDict, (void))                                                      \
    X(ssize_t, PyDict_Size, (void *))                                                              \
    X(void *, PyDict_Values, (void *))                                                             \
    X(ssize_t, PyList_Size, (void *))                                                              \
    X(void *, PyList_GetItem, (void *, ssize_t))                                                   \
    X(void *, PyModule_GetFilenameObject, (void *))

static struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are the parts of a declaration.
#define DECLARE(result, name, parameters) result(*name) parameters;
    FOR_EACH_FUNCTION(DECLARE)
    const void *object; // where it is loaded; null unless all of the functions were found
} python;

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    struct map files, frames; // by path, and by value
    struct words user_files;
    ssize_t module_count;
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    unsigned depth;
    const struct python_frame *caller;
} noted;

static const char *after_folder(const char *path, const char *folder) {
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, folder)); at++) last = at + strlen(folder);
    return last;
}

bool python_is_library_file(const char *path) {
    static const char *const packages[] = {
        "_pytest/", "cuda/",   "cupy/",   "cupy_backends/", "cupyx/", "numba/",  "numba_cuda/",
        "nvidia/",  "pluggy/", "pycuda/", "pytest/",        "torch/", "triton/", "heddle/",
    };
    const char *package = after_folder(path, "-packages/");
    for (size_t i = 0; package && i < COUNT_OF(packages); i++)
        if (strncmp(package, packages[i], strlen(packages[i])) == 0) return true;
    bool is_standard = !package && (strstr(path, "/lib/python3") || strstr(path, "/lib64/python3"));
    return is_standard || *path == '<' || strstr(path, "/heddle_hooks/") ||
           strstr(path, "/python-clients/");
}

static const void *object_of(const void *function) {
    Dl_info symbol;
    return dladdr(function, &symbol) ? symbol.dli_fbase : NULL;
}

static void find_functions(void) {
    bool found = true;
#define FIND(result, name, parameters) found = found && (python.name = dlsym(RTLD_DEFAULT, #name));
    FOR_EACH_FUNCTION(FIND)
    if (found)
        python.object = object_of(python.Py_IsInitialized);
    else
        dlerror();
}

bool python_is_present(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    return python.object;
}

bool python_holds(const void *function) {
    return python_is_present() && object_of(function) == python.object;
}

// Takes `name`. Returns the lasting copy of the path, or null for a file that is not the user's.
static const char *user_file(void *name) {
    static char library;
    void *bytes = name ? python.PyUnicode_EncodeFSDefault(name) : NULL;
    python.Py_DecRef(name);
    if (!bytes) {
        python.PyErr_Clear();
        return NULL;
    }
    const char *path = python.PyBytes_AsString(bytes);
    pthread_mutex_lock(&known.lock);
    void **slot = map_slot(&known.arena, &known.files, path, strlen(path));
    if (!*slot && python_is_library_file(path)) *slot = &library;
    if (!*slot) {
        *slot = arena_string(&known.arena, path, strlen(path));
        // Installed packages are many, and seldom hold the user's kernels.
        if (!strstr(path, "-packages/")) words_add(&known.arena, &known.user_files, *slot);
    }
    const char *file = *slot == &library ? NULL : *slot;
    pthread_mutex_unlock(&known.lock);
    python.Py_DecRef(bytes);
    return file;
}

static const struct python_frame *intern_frame(const char *file, int line) {
    uint64_t key[] = {(uintptr_t)file, (uint64_t)line};
    pthread_mutex_lock(&known.lock);
    void **slot = map_slot(&known.arena, &known.frames, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(&known.arena, &(struct python_frame){file, (uint32_t)line}, 1,
                           sizeof(struct python_frame));
    const struct python_frame *frame = *slot;
    pthread_mutex_unlock(&known.lock);
    return frame;
}

static const struct python_frame *read_caller(void *thread) {
    const struct python_frame *caller = NULL;
    for (void *frame = python.PyThreadState_GetFrame(thread); frame;) {
        void *code = python.PyFrame_GetCode(frame);
        const char *file = user_file(python.PyObject_GetAttrString(code, "co_filename"));
        if (file) caller = intern_frame(file, python.PyFrame_GetLineNumber(frame));
        void *outer = file ? NULL : python.PyFrame_GetBack(frame);
        python.Py_DecRef(code);
        python.Py_DecRef(frame);
        frame = outer;
    }
    return caller;
}

static void read_modules(void) {
    void *modules = python.PyImport_GetModuleDict();
    ssize_t count = python.PyDict_Size(modules);
    if (__atomic_exchange_n(&known.module_count, count, __ATOMIC_RELAXED) == count) return;
    void *list = python.PyDict_Values(modules);
    for (ssize_t i = 0; list && i < python.PyList_Size(list); i++)
        user_file(python.PyModule_GetFilenameObject(python.PyList_GetItem(list, i)));
    python.Py_DecRef(list);
}

// The collector is held off, for the finalizers that it runs may call CUDA.
static const struct python_frame *read_interpreter(void) {
    void *thread = python_is_present() && python.Py_IsInitialized()
                       ? python.PyGILState_GetThisThreadState()
                       : NULL;
    if (!thread) return NULL;
    int lock = python.PyGILState_Ensure(), collects = python.PyGC_Disable();
    void *exception[3];
    python.PyErr_Fetch(&exception[0], &exception[1], &exception[2]);
    const struct python_frame *caller = read_caller(thread);
    read_modules();
    python.PyErr_Restore(exception[0], exception[1], exception[2]);
    if (collects) python.PyGC_Enable();
    python.PyGILState_Release(lock);
    return caller;
}

void python_note(void) {
    if (!python_is_present()) return;
    noted.caller = python_caller();
    noted.depth++;
}

void python_forget(void) {
    if (noted.depth) noted.depth--;
}

const struct python_frame *python_caller(void) {
    return noted.depth ? noted.caller : read_interpreter();
}

void python_user_files(struct arena *arena, struct words *files) {
    python_caller();
    pthread_mutex_lock(&known.lock);
    FOR_EACH_ITEM (file, &known.user_files) words_add(arena, files, *file);
    pthread_mutex_unlock(&known.lock);
}
