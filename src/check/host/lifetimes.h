// The program's own memory that ends while a graph's copy, or work on a registration, needs it.
#pragma once

#include "check/checker.h"

// These have the shape of the host observer's functions.
void lifetimes_entering(void *context, const void *frame);
void *lifetimes_keeping(void *context, const struct host_transfer *transfer);

void lifetimes_note_registered(struct checker *checker, struct buffer *buffer);
// A copy is about to be made.
void lifetimes_check_copy(struct checker *checker, const struct host_transfer *transfer);
