/* Usage: check [PART_OF_A_NAME [PREEMPTIONS]]
 * Explores the scenarios, or those named, to their own bounds or to the one given. */
#include "tests/model/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SCENARIOS = 256 };

static const struct scenario *selected[MOST_SCENARIOS];
static const char *bound;

static bool holds(size_t index)
{
    const struct scenario *scenario = selected[index];
    if (!bound)
        limit_cpu_time();
    struct verdict verdict = explore(scenario, bound ? atoi(bound) : scenario->preemptions);
    printf("%s %s: %lu schedules with up to %d preemptions\n", verdict.failure ? "FAIL" : "ok",
           scenario->name, verdict.executions, verdict.preemptions);
    if (verdict.failure) {
        printf("    %s\n", verdict.failure);
        print_schedule();
    }
    return !verdict.failure;
}

int main(int argc, char **argv)
{
    size_t count = 0;
    for (const struct scenario *scenario = __start_scenarios; scenario < __stop_scenarios; scenario++)
        if (argc < 2 || strstr(scenario->name, argv[1]))
            selected[count++] = scenario;
    bound = argc > 2 ? argv[2] : NULL;
    return run_cases(count, holds);
}
