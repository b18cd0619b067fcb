/* What the fuzz tests share. SEED in the environment chooses their inputs (default 1). */
#pragma once

#include "tests/behaviour/check.h"

/* A number from 0 to bound - 1. */
static inline size_t below(size_t bound)
{
    static bool is_seeded;
    if (!is_seeded) {
        const char *seed = getenv("SEED");
        srandom(seed ? strtoul(seed, NULL, 10) : 1);
        is_seeded = true;
    }
    return ((size_t)random() << 31 | random()) % bound;
}

#define ANY_OF(array) ((array)[below(LENGTH(array))])
