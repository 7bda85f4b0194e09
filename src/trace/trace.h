// The observer behind `heddle trace`.
//
// Each block that may matter logs its accesses, shuffles and basic blocks. A block that writes the
// chosen element, or holds the chosen thread, is then replayed over the kernel's graph to learn
// what each value was computed from. Other logs are dropped as their blocks end.
#pragma once

#include "engine/host_observer.h"
#include "protocol/settings.h"
#include "protocol/sink.h"

const struct host_observer *trace_start(const struct settings *settings, struct sink *sink);
