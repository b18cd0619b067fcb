/* The ratio of green to native, from paired rounds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "cli/bench/metric.h"

#define RATIO_CONFIDENCE 0.95

struct ratio {
    double native, green; /* geometric means; arithmetic ones if there is no ratio */
    bool exists;          /* it needs two rounds, and every figure above zero */
    double value, low, high;
};

enum change { CHANGE_NONE, CHANGE_BETTER, CHANGE_WORSE };

/* Student's t interval on the logarithms of the rounds' ratios. Pairing cancels the slow drift of a
 * machine, and the logarithm treats a halving and a doubling alike. */
struct ratio ratio_of(const double *native, const double *green, size_t rounds);

/* A change is measurable if the interval leaves out 1. */
enum change ratio_change(const struct ratio *ratio, enum better better);
