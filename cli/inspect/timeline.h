/* A recording in the JSON trace event format, which Perfetto and chrome://tracing open. */
#pragma once

#include <stdio.h>

#include "cli/inspect/recording.h"

void timeline_write(FILE *file, const struct target *target, const struct recording *recording);
