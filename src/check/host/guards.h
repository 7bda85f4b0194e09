// Races between the host and queued work.
//
// Work has usually ended by the time its call returns, but the program cannot know that until it
// waits. Until then the pages that the work used are protected, so that the host's accesses fault.
// A fault beside the work's bytes is stepped over. Heddle's own faults just lift the protection,
// until the next call returns.
#pragma once

#include "check/checker.h"

void guards_start(struct checker *checker);
// The calling thread makes a call, so it must be able to meet a guard.
void guards_enter(void);
// These three need the checker's lock. A buffer has gained a footprint:
void guards_note(struct checker *checker, struct buffer *buffer);
void guards_forget(struct checker *checker, struct buffer *buffer);
// Whatever precedes `order` may have told the host so, in a way that Heddle cannot see.
void guards_release(struct checker *checker, const struct work_order *order);
// Protects the pages of all work that the host has not waited for, and no others.
void guards_settle(struct checker *checker);
// Reports it if queued work uses these bytes of the buffer. With the lock.
void guards_check_free(struct checker *checker, struct buffer *buffer,
                       const struct host_stack *stack);
void guards_end(struct checker *checker);
