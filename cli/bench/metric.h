/* The things that bench measures. A run's figures are a JSON object from metric names to numbers. */
#pragma once

#include <glib.h>

enum better { BETTER_HIGHER, BETTER_LOWER, BETTER_NEITHER };

enum source {
    SOURCE_LOAD,   /* read from the load's output, so --metric may supply it */
    SOURCE_SYSTEM, /* measured by bench */
    SOURCE_USER,
};

struct metric {
    const char *name;
    const char *label;
    const char *unit; /* "1/s", "s", "B" or "" */
    enum better better;
    enum source source;
};

/* From --metric NAME=REGEX. */
struct user_metric {
    struct metric metric;
    GRegex *regex;
};

/* In the order of the table; ends with a NULL name. */
extern const struct metric builtin_metrics[];

const struct metric *metric_builtin(const char *name);

/* Three significant digits in a unit that suits, such as "41.3k/s", "250 µs" or "1.20 GiB". For g_free. */
char *metric_format(double value, const char *unit);

/* "1.24", or more digits for a small ratio. For g_free. */
char *metric_format_ratio(double ratio);
