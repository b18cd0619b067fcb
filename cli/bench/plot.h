/* Plots from gnuplot. Each function appends an <svg> element, or a paragraph that says why it could not. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Each metric's ratio, with its interval. */
void plot_ratios(GString *out, const json_t *result);

/* The deciding metric in each round, native and green. */
void plot_rounds(GString *out, const json_t *result);

/* The deciding metric over the values of a sweep. */
void plot_sweep(GString *out, const char *parameter, const json_t *results);
