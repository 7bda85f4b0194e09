// Finds the runtime's functions by name.
//
// A program built with per-thread default streams calls NAME_ptsz or NAME_ptds. Such a name gets a
// gate: code that sets a flag of the calling thread and jumps to NAME, whatever its signature.
#include "cudart/cuda12.h"
#include "cudart/runtime.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#define GATE_COUNT 256
#define GATE_BYTES 32
#define SPELLED(number) #number
#define TEXT_OF(number) SPELLED(number)

static const struct {
    const char *name;
    cudart_function *function;
} entries[] = {
#define CALL(name) {#name, (cudart_function *)api_##name},
#include "cudart/calls.def"
};

static pthread_mutex_t gates_lock = PTHREAD_MUTEX_INITIALIZER;
__attribute__((used)) cudart_function *cudart_gate_targets[GATE_COUNT];
extern const char cudart_gates[] __attribute__((visibility("hidden")));

// r11 carries no argument.
// clang-format off
__asm__(".pushsection .text\n"
        ".balign " TEXT_OF(GATE_BYTES) "\n"
        "cudart_gates:\n"
        ".set gate, 0\n"
        ".rept " TEXT_OF(GATE_COUNT) "\n"
        "    endbr64\n"
        "    movq calling_thread@gottpoff(%rip), %r11\n"
        "    movb $1, %fs:(%r11)\n"
        "    jmp *cudart_gate_targets + 8 * gate(%rip)\n"
        "    .balign " TEXT_OF(GATE_BYTES) "\n"
        "    .set gate, gate + 1\n"
        ".endr\n"
        ".popsection");
// clang-format on

static cudart_function *gate_to(cudart_function *function) {
    pthread_mutex_lock(&gates_lock);
    size_t index = 0;
    while (index < GATE_COUNT && cudart_gate_targets[index] &&
           cudart_gate_targets[index] != function)
        index++;
    assert(index < GATE_COUNT);
    cudart_gate_targets[index] = function;
    pthread_mutex_unlock(&gates_lock);
    return (cudart_function *)((uintptr_t)cudart_gates + index * GATE_BYTES);
}

static cudart_function *find_plain(const char *name, unsigned major) {
    cudart_function *function = major == 12 ? cuda12_find(name) : NULL;
    for (size_t i = 0; i < COUNT_OF(entries) && !function; i++)
        if (strcmp(entries[i].name, name) == 0) function = entries[i].function;
    return function;
}

cudart_function *cudart_find(const char *name, unsigned major) {
    if (major == 12) runtime.serves_cuda_12 = true;
    const char *suffix = strrchr(name, '_');
    if (!suffix || (strcmp(suffix, "_ptsz") != 0 && strcmp(suffix, "_ptds") != 0))
        return find_plain(name, major);
    char plain[128];
    snprintf(plain, sizeof plain, "%.*s", (int)(suffix - name), name);
    cudart_function *function = find_plain(plain, major);
    return function ? gate_to(function) : NULL;
}
