/* Runs each case in a process of its own, and prints the totals. */
#pragma once

#include "tests/model/explorer.h"

extern const struct scenario __start_scenarios[], __stop_scenarios[];

/* Returns the program's exit status. */
int run_cases(size_t count, bool (*passes)(size_t index));

/* For a case to call. */
void limit_cpu_time(void);
