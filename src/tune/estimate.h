// `tune` and `compare` on the CPU engine: estimates a GPU's times, or measures the engine's own.
#pragma once

#include "engine/host_observer.h"
#include "support/settings.h"
#include "support/sink.h"

const struct host_observer *tune_start(const struct settings *settings, struct sink *sink);
