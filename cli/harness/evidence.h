/* What the library itself says of a run, through GREENSHIM_REPORT. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Makes an empty report file that a daemon can still append to after it drops its privileges, and
 * returns the environment with the library preloaded and reporting there. */
char **evidence_collect(char **environment, const char *library, const char *path);

/* The report's lines as an array. A line that was cut short is left out. */
json_t *evidence_read(const char *path);

/* Sums the lines up over all processes. `program` is looked at if the library never spoke.
 *
 *   green            whether any process ran green
 *   why_not          if none did, the cause; else null
 *   green_processes  how many did
 *   native           {"command: reason": processes} for those that chose to stay native
 *   counters         the sums of the counts at exit, or null if no green process lived to report them
 *   bound_reasons    {reason: tasks}
 */
json_t *evidence_summarize(const json_t *lines, const char *program);

/* Whether a line's field is this string. */
bool evidence_says(const json_t *line, const char *field, const char *value);

/* Adds each whole number in `counts` to the one of the same name in `totals`. */
void evidence_add_counts(json_t *totals, json_t *counts);

/* "first (2), second (1)" from an object of counts, for g_free. */
char *evidence_list_counts(json_t *counts);
