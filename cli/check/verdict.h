/* From the runs to a verdict. */
#pragma once

#include "cli/check/trial.h"

/* A run as the report shows it. Takes over `differences`, which is NULL for a native run. */
json_t *verdict_describe_run(const struct check_plan *plan, const struct trial *trial, json_t *differences);

/* Adds "verdict", "summary", "green", "varies_natively" and "notes" to a report that has its "runs", and
 * returns the exit status. */
int verdict_reach(json_t *report, const struct check_plan *plan, const GPtrArray *natives,
                  const struct failure *failure);

bool run_failed(const json_t *run);
