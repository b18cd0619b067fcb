/* Reading figures from what a load prints. */
#pragma once

#include "cli/harness/harness.h"

/* Reads the output of wrk, ab, sysbench or redis-benchmark, and then the user's own metrics (an array of
 * struct user_metric), into `figures`. *tool is the name of the tool that was recognized, or NULL.
 *
 * Returns NULL, or for g_free what is wrong: the command is one of these tools but its output cannot be
 * read, a metric is missing, or the load did not succeed. */
char *load_read(const char *command, const char *output, const GArray *user_metrics, json_t *figures,
                const char **tool);
