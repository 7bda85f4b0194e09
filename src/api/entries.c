// Finds entry points by name.
//
// A program built with per-thread default streams calls NAME_ptsz or NAME_ptds. Such a name gets a
// gate: code that sets a flag of the calling thread and jumps to NAME, whatever its signature.
#include "api/entry.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#define GATE_COUNT 512
#define GATE_BYTES 32
#define SPELLED(number) #number
#define TEXT_OF(number) SPELLED(number)

extern const struct entry_row __start_heddle_entries[], __stop_heddle_entries[];

static _Atomic bool serves_cuda_12;

static pthread_mutex_t gates_lock = PTHREAD_MUTEX_INITIALIZER;
__attribute__((used)) api_function *api_gate_targets[GATE_COUNT];
extern const char api_gates[] __attribute__((visibility("hidden")));

// r11 carries no argument.
// clang-format off
__asm__(".pushsection .text\n"
        ".balign " TEXT_OF(GATE_BYTES) "\n"
        "api_gates:\n"
        ".set gate, 0\n"
        ".rept " TEXT_OF(GATE_COUNT) "\n"
        "    endbr64\n"
        "    movq api_thread@gottpoff(%rip), %r11\n"
        "    movb $1, %fs:(%r11)\n"
        "    jmp *api_gate_targets + 8 * gate(%rip)\n"
        "    .balign " TEXT_OF(GATE_BYTES) "\n"
        "    .set gate, gate + 1\n"
        ".endr\n"
        ".popsection");
// clang-format on

static api_function *gate_to(api_function *function) {
    pthread_mutex_lock(&gates_lock);
    size_t index = 0;
    while (index < GATE_COUNT && api_gate_targets[index] && api_gate_targets[index] != function)
        index++;
    assert(index < GATE_COUNT);
    api_gate_targets[index] = function;
    pthread_mutex_unlock(&gates_lock);
    return (api_function *)((uintptr_t)api_gates + index * GATE_BYTES);
}

static api_function *find_plain(const char *symbol, unsigned major) {
    const struct entry_row *found = NULL;
    for (const struct entry_row *row = __start_heddle_entries; row < __stop_heddle_entries; row++)
        if ((row->major ? row->major == major : !found) && strcmp(row->symbol, symbol) == 0)
            found = row;
    return !found ? NULL : found->alias ? find_plain(found->alias, 0) : found->function;
}

api_function *api_find(const char *symbol, unsigned major) {
    if (major == 12) serves_cuda_12 = true;
    const char *suffix = strrchr(symbol, '_');
    if (!suffix || (strcmp(suffix, "_ptsz") != 0 && strcmp(suffix, "_ptds") != 0))
        return find_plain(symbol, major);
    char plain[128];
    snprintf(plain, sizeof plain, "%.*s", (int)(suffix - symbol), symbol);
    api_function *function = find_plain(plain, major);
    return function ? gate_to(function) : NULL;
}

bool api_serves_cuda_12(void) {
    return serves_cuda_12;
}
