// `tune` and `compare` on the CPU engine: estimates a GPU's times, or measures the engine's own.
#pragma once

#include "engine/host_observer.h"
#include "protocol/settings.h"
#include "protocol/sink.h"

const struct host_observer *tune_start(const struct settings *settings, struct sink *sink);
