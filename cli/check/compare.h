/* Compares a text with several native versions of it, and forgives what already differs among those. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { COMPARE_MAX_NATIVES = 40 };

struct leniency {
    bool any_order;    /* even if the native lines always come in one order */
    bool any_duration; /* "105 ms" equals "100 ms" */
};

/* NULL if the text agrees with the natives. Otherwise, for g_free, a few lines that show how it does
 * not: "- " before what is only native, "+ " before what is only in the text. */
char *compare_text(const char *text, const char *const *natives, size_t count, struct leniency leniency);
