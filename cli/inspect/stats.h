/* The three forms of `greenshim stats`. */
#pragma once

#include "cli/inspect/figures.h"

void stats_print_text(const struct window *window);
void stats_print_json(const struct window *window);
/* Prometheus works out rates for itself, so this uses only the later look. */
void stats_print_prometheus(const struct window *window);
