// Estimates and verifies the rewrites of one launch on the CPU engine.
#pragma once

#include "engine/host_observer.h"
#include "tune/climb.h"

// The climb's fields up to `candidates` are set, and the original has been estimated from `work`.
void simulation_climb(struct climb climb, struct workers *workers, const struct host_launch *launch,
                      const struct launch_memory *memory, const struct cost_work *work);
