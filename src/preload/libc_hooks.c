// Preloaded under `check`: stands before the C library's functions that read, write and free the
// program's memory where no page fault would show it.
#undef _FORTIFY_SOURCE
#include "check/host/libc_hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED struct libc_hooks heddle_libc_hooks;

// As in <sys/uio.h>, whose prototypes would clash with the plain ones below.
struct piece {
    void *bytes;
    size_t size;
};

enum { MOST_LOANS = 16 };

struct loans {
    void *items[MOST_LOANS];
    size_t count;
};

static void lend(struct loans *loans, const struct piece *pieces, size_t count, bool writes) {
    for (size_t i = 0; heddle_libc_hooks.lend && pieces && i < count && loans->count < MOST_LOANS;
         i++) {
        void *loan = heddle_libc_hooks.lend(pieces[i].bytes, pieces[i].size, writes);
        if (loan) loans->items[loans->count++] = loan;
    }
}

static void take_back(struct loans *loans) {
    int cause = errno;
    while (loans->count) heddle_libc_hooks.take_back(loans->items[--loans->count]);
    errno = cause;
}

// Every function here takes at most six integers or pointers, which are passed on as they came.
typedef intptr_t plain_function(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);

#define INTERPOSE(name, pieces, piece_count, writes)                                               \
    EXPORTED plain_function before_##name __asm__(#name);                                          \
    intptr_t before_##name(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e,             \
                           intptr_t f) {                                                           \
        static plain_function *_Atomic next;                                                       \
        if (!next) next = (plain_function *)(uintptr_t)dlsym(RTLD_NEXT, #name);                    \
        struct loans loans = {0};                                                                  \
        lend(&loans, pieces, piece_count, writes);                                                 \
        intptr_t result = next(a, b, c, d, e, f);                                                  \
        take_back(&loans);                                                                         \
        return result;                                                                             \
    }
#define BYTES(start, size) (&(struct piece){(void *)(start), (size_t)(size)})
#define READS(name, start, size) INTERPOSE(name, BYTES(start, size), 1, false)
#define WRITES(name, start, size) INTERPOSE(name, BYTES(start, size), 1, true)
#define SCATTERS(name, writes)                                                                     \
    INTERPOSE(name, (struct piece *)b, (int)c < 0 ? 0 : (size_t)(int)c, writes)

// clang-format off
READS(write, b, c) READS(pwrite, b, c) READS(pwrite64, b, c) READS(send, b, c) READS(sendto, b, c)
READS(fwrite, a, b * c) READS(fwrite_unlocked, a, b * c)
WRITES(read, b, c) WRITES(pread, b, c) WRITES(pread64, b, c) WRITES(recv, b, c)
WRITES(recvfrom, b, c) WRITES(getrandom, a, b) WRITES(fread, a, b * c)
WRITES(fread_unlocked, a, b * c) WRITES(__read_chk, b, c) WRITES(__pread_chk, b, c)
WRITES(__pread64_chk, b, c) WRITES(__recv_chk, b, c) WRITES(__fread_chk, a, c * d)
SCATTERS(readv, true) SCATTERS(preadv, true) SCATTERS(preadv64, true)
SCATTERS(writev, false) SCATTERS(pwritev, false) SCATTERS(pwritev64, false)
    // clang-format on

    size_t malloc_usable_size(void *block);
EXPORTED void before_free(void *block) __asm__("free");

void before_free(void *block) {
    static void (*_Atomic next)(void *);
    static _Thread_local volatile bool is_looking __attribute__((tls_model("initial-exec")));
    if (!next) {
        if (is_looking) return; // dlsym frees an earlier error's text
        is_looking = true;
        next = (void (*)(void *))(uintptr_t)dlsym(RTLD_NEXT, "free");
        is_looking = false;
    }
    if (block && heddle_libc_hooks.freeing)
        heddle_libc_hooks.freeing(block, malloc_usable_size(block));
    next(block);
}
