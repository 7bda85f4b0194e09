#include "protocol/stack.h"

#include "protocol/record.h"
#include "support/file.h"
#include "support/python.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

void host_stack_capture(struct host_stack *stack) {
    *stack = (struct host_stack){.script = python_caller()};
    stack->count = (uint32_t)backtrace(stack->frames, HOST_STACK_DEPTH);
}

static const struct link_map *object_at(const void *address) {
    Dl_info symbol;
    struct link_map *object = NULL;
    return dladdr1(address, &symbol, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

// The loader keeps a name as it was given, but knows the folder that it meant at the time.
static void add_path(struct text *frames, const struct link_map *object) {
    char path[PATH_MAX];
    const char *name = object->l_name, *slash = strrchr(name, '/');
    if (!*name && realpath("/proc/self/exe", path))
        text_add(frames, path);
    else if (slash && *name != '/' && dlinfo((void *)object, RTLD_DI_ORIGIN, path) == 0)
        text_format(frames, "%s%s", path, slash);
    else
        text_add(frames, name);
}

// Heddle's libraries all lie in one folder.
static bool is_beside(const struct link_map *object, const struct link_map *heddle) {
    size_t folder = (size_t)(path_name(heddle->l_name) - heddle->l_name);
    return folder && strncmp(object->l_name, heddle->l_name, folder) == 0;
}

void record_add_stack(struct text *line, const char *key, const struct host_stack *stack) {
    static const char marker = 0;
    const struct link_map *heddle = object_at(&marker);
    struct text frames = {0};
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct link_map *object = object_at(stack->frames[i]);
        if (python_holds(stack->frames[i])) break;
        if (!object || is_beside(object, heddle)) continue;
        if (stack->script && python_is_library_file(object->l_name)) break;
        text_format(&frames, "%lx ", (uintptr_t)stack->frames[i] - object->l_addr);
        add_path(&frames, object);
        text_add(&frames, "\n");
    }
    if (stack->script) text_format(&frames, "@%u %s\n", stack->script->line, stack->script->file);
    record_add(line, key, text_string(&frames));
    text_release(&frames);
}

void host_stack_capture_fault(struct host_stack *stack, const void *context) {
    struct host_stack whole;
    host_stack_capture(&whole);
    char *instruction = (char *)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    // It is given as a return address would be.
    *stack = (struct host_stack){.count = 1, whole.script, .frames = {instruction + 1}};
    bool is_caller = false;
    for (uint32_t i = 0; i < whole.count; i++) {
        if (is_caller) stack->frames[stack->count++] = whole.frames[i];
        is_caller |= whole.frames[i] == instruction;
    }
}
