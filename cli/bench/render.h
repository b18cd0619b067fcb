/* The report of bench as text, Markdown and HTML. A result without a verdict is never shown. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

void bench_print(FILE *stream, json_t *report);
void bench_render_markdown(GString *out, json_t *report);
void bench_render_html(GString *out, json_t *report);

/* The pieces that the formats share. Strings are plain text, for g_free. */

enum { CELL_LABEL, CELL_NATIVE, CELL_GREEN, CELL_RATIO, CELL_INTERVAL, CELL_CHANGE, CELLS };

extern const char *const bench_headings[CELLS];

/* A row of the table, for g_strfreev. */
char **bench_cells(const json_t *row);

/* The results that have a verdict, as a new array. */
json_t *bench_finished_results(const json_t *report);

/* "n=100" in a sweep, and "" otherwise. */
char *bench_result_title(const json_t *report, const json_t *result);

/* "Green is faster", with the title if there is one. */
char *bench_headline(const json_t *report, const json_t *result);

/* The row that decided the verdict. */
json_t *bench_deciding_row(const json_t *result);
