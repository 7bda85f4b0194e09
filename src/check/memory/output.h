// Which elements a launch wrote never, once or many times, and results that no thread wrote.
#pragma once

#include "check/watch.h"

// During a launch, by the block whose turn it is.
void output_note_store(struct watch *watch, struct usage *usage,
                       const struct stamped_access *access);
// Two stamps wrote one address, unordered.
void output_note_overlap(const struct watch *watch, struct usage *usage, uint64_t address,
                         uint64_t earlier, uint64_t later);
// Once the writer's `stored` is known: explains or adds to the launch's findings, and hands the
// writer to its buffer. With the checker's lock held, as is the next.
void output_end_launch(struct watch *watch, struct usage *usage);
// Device memory is about to be copied to the host.
void output_check_copy(struct checker *checker, const struct host_transfer *transfer,
                       struct buffer *source);
