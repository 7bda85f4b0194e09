// Memory that is released all at once. A zeroed arena is empty and ready to use.
#pragma once

#include "support/base.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
};

// Zeroed, and aligned for any scalar type.
void *arena_allocate(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
char *arena_string(struct arena *arena, const char *text, size_t length);
PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
void arena_release(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))
