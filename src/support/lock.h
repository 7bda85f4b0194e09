// Holding a mutex until the end of the enclosing block.
#pragma once

#include <pthread.h>

// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration.
#define HOLD_LOCK(mutex)                                                                           \
    __attribute__((cleanup(lock_release), unused)) pthread_mutex_t *held_lock = lock_take(mutex)
// NOLINTEND(bugprone-macro-parentheses)

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **held) {
    pthread_mutex_unlock(*held);
}
