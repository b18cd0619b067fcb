/* Checks that each mutant in mutants.txt fails its scenario. */
#include "tests/model/mutant.h"
#include "tests/model/runner.h"

#include <stdio.h>
#include <string.h>

extern const struct mutant __start_mutants[], __stop_mutants[];

static const struct mutant *alive;

bool is_alive(const struct mutant *mutant)
{
    return mutant == alive;
}

static bool is_caught(size_t index)
{
    alive = &__start_mutants[index];
    limit_cpu_time();
    struct verdict verdict = {0};
    for (const struct scenario *scenario = __start_scenarios; scenario < __stop_scenarios; scenario++)
        if (!strcmp(scenario->name, alive->scenario))
            verdict = explore(scenario, scenario->preemptions);
    if (verdict.failure)
        printf("ok %s, caught with a bound of %d: %s\n", alive->name, verdict.preemptions, verdict.failure);
    else
        printf("FAIL %s survives %s\n", alive->name, alive->scenario);
    return verdict.failure;
}

int main(void)
{
    return run_cases(__stop_mutants - __start_mutants, is_caught);
}
