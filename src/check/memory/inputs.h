// Buffers that a launch reads and cannot write, because every store's target is known.
//
// Their reads race with nothing in the launch, so they skip its history, and workers share nothing
// but a map of the bytes read, for the comparison with other streams.
#pragma once

#include "check/memory/bounds.h"

// Once the facts of the sites are known.
void inputs_begin(struct watch *watch);
// Null if the launch may write the buffer. These two may be called from any worker.
struct input *input_of(struct watched_block *block, struct buffer *buffer);
void input_note_read(struct input *input, const struct warp_access *access,
                     const struct reach *reach);
// Once the launch has ended: puts `all` in the order of allocation, whichever was read first.
void inputs_sort(struct inputs *inputs);
// Hands over the offsets that were read, and frees the map.
struct spans input_finish(struct input *input);
