// The checker, as the library in the user's process sees it. docs/check.md describes the design.
#pragma once

#include "engine/host_observer.h"
#include "protocol/settings.h"
#include "protocol/sink.h"

// The observer, the settings and the sink last until the process ends.
const struct host_observer *check_start(const struct settings *settings, struct sink *sink);
