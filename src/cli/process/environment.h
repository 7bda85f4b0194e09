// The environment that brings Heddle into a program, and tells it what to do there.
#pragma once

#include "cli/process/session.h"

char **program_environment(struct session *session, const char *channel, struct error *error);
