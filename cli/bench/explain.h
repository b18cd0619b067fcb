/* What to know beside the figures: that the green rounds were green, why green lost, what casts doubt. */
#pragma once

#include "cli/bench/plan.h"

/* An array of sentences about a result that has its verdict. */
json_t *explain_result(const struct bench_plan *plan, const json_t *result);
