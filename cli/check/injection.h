/* What the library injected into a seeded run, and where in the program. */
#pragma once

#include <jansson.h>

/* From the library's report, an array of {kind, call, place, count}, in the order of first occurrence. */
json_t *injections_of(const json_t *events);
