/* One run: one side of a round. */
#pragma once

#include "cli/bench/plan.h"

struct measurement {
    json_t *figures;
    json_t *runtime;  /* of a green run, as from evidence_summarize */
    const char *tool; /* that printed the figures, or NULL */
    double served;    /* requests in the daemon's life, the warm-up's too; 0 if not known */
    bool killed;      /* the daemon outlasted its time after SIGTERM */
};

/* Prepares, starts, warms up, loads and stops the daemon; or times the command. Each load and each timed
 * command is a step of progress. Clear the measurement afterwards, whatever the result. */
bool measure(const struct bench_plan *plan, const struct workload *workload, bool green,
             struct measurement *measurement, struct failure *failure);

void measurement_clear(struct measurement *measurement);
