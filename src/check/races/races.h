// Judges the clashes that a history finds, and words those that are races.
#pragma once

#include "check/races/history.h"

// The context is a watched block, and a watch.
bool races_shared_clash(void *context, const struct clash *clash);
bool races_global_clash(void *context, const struct clash *clash);
