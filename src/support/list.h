// Growable arrays. A zeroed list is empty. Growing may move the items.
#pragma once

#include "support/arena.h"

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Appends a value. With a null arena the items live on the heap, and the owner frees them.
#define LIST_PUSH(arena, list, ...)                                                                \
    ((list)->items = list_reserve(arena, (list)->items, (list)->count, &(list)->capacity,          \
                                  sizeof *(list)->items),                                          \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

// Keeps the others in order.
#define LIST_REMOVE(list, index)                                                                   \
    __builtin_memmove((list)->items + (index), (list)->items + (index) + 1,                        \
                      (--(list)->count - (index)) * sizeof *(list)->items)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declared name.
#define FOR_EACH_ITEM(item, list)                                                                  \
    for (__typeof__(*(list)->items) *item = (list)->items;                                         \
         item && item < (list)->items + (list)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

// Returns `items`, moved if need be so that one more fits.
void *list_reserve(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);
