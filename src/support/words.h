// Lists of strings that can serve as a program's arguments. A zeroed one is empty.
#pragma once

#include "support/list.h"

struct words {
    const char **items; // null-terminated, once there are any
    size_t count, capacity;
};

static inline void words_add(struct arena *arena, struct words *words, const char *word) {
    LIST_PUSH(arena, words, word);
    LIST_PUSH(arena, words, NULL);
    words->count--;
}
