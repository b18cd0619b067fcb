/* How a green run differs from the native ones. */
#pragma once

#include "cli/check/trial.h"

/* An array of {what, detail}; empty if the run agrees with the natives, of which the first is complete. */
json_t *judge_differences(const struct trial *trial, const GPtrArray *natives);

/* The names of the things that differ among the native runs themselves, as an array. */
json_t *judge_native_variation(const GPtrArray *natives);
