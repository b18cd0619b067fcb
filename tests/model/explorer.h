/* Runs a scenario under every schedule within a bound; see model.h. */
#pragma once

#include "tests/model/model.h"

struct verdict {
    const char *failure; /* NULL if there was none */
    int preemptions;     /* the bound that was reached */
    uint64_t executions;
};

/* Once per process. It raises the bound step by step, so a failure comes with one of its simplest schedules.
 */
struct verdict explore(const struct scenario *scenario, int preemptions);

/* The thread switches of the last execution. */
void print_schedule(void);
