// `heddle profile` inside the user's process: watches launches and copies, and sends their counts.
#pragma once

#include "engine/host_observer.h"
#include "protocol/settings.h"
#include "protocol/sink.h"

// The command's own field in the settings: the most blocks to watch in a launch, or 0 for all.
#define PROFILE_SAMPLE_FIELD "sample"

// Both arguments, and the result, last until the process ends.
const struct host_observer *profile_start(const struct settings *settings, struct sink *sink);
