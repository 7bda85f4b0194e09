// Marks as relaxed the loads that are meant to meet other threads' writes, so that the checker
// does not take them for races:
//   - a volatile load that a loop waits on, unlike one that counts on lanes running in lockstep;
//   - a plain load that tests, or seeds, a later atomic on the same address.
#pragma once

#include "ir/kernel.h"

// The blocks must be in order.
void analysis_mark_idioms(struct kernel *kernel);

static inline void form_add_modifier(struct ptx_form *form, enum ptx_modifier modifier) {
    size_t place = 0;
    while (form->modifiers[place] && place + 1 < COUNT_OF(form->modifiers)) place++;
    form->modifiers[place] = (uint8_t)modifier;
}
