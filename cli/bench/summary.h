/* From rounds to a verdict. */
#pragma once

#include "cli/bench/plan.h"

/* Adds "metrics", "verdict", "verdict_metric", "summary" and "notes" to a result that has its "rounds". */
void summarize_result(const struct bench_plan *plan, json_t *result);

/* One side's figure in a round. */
double round_figure(const json_t *round, const char *side, const char *metric);
