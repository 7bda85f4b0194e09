// Buffers that a launch reads and cannot write, because every store's target is known.
//
// Their reads race with nothing in the launch, so they skip its history, and workers share nothing
// but a map of the bytes read, for the comparison with other streams.
#pragma once

#include "check/bounds.h"

// Sets `input` in the facts of the sites that read one.
void inputs_find(struct watch *watch);
// From any worker.
void input_note_read(struct input *input, const struct warp_access *access,
                     const struct reach *reach);
// Hands over the offsets that were read, and frees the map.
struct spans input_finish(struct input *input);
