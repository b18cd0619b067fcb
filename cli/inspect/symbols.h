/* Names for addresses, from symbol tables and debug information. */
#pragma once

#include "cli/inspect/target.h"

/* One line of a backtrace. What is not known is NULL or 0. */
struct place {
    uintptr_t address;
    const char *module;
    uintptr_t module_offset;
    char *function;
    const char *file;
    int line;
    bool is_inlined; /* into the next place */
};

struct symbols *symbols_new(const struct target *target);
void symbols_free(struct symbols *symbols);

/* The places of a backtrace's addresses, innermost first. They belong to `symbols`; the array is yours. */
GPtrArray *symbols_places(struct symbols *symbols, GBytes *addresses);

/* The global variable that holds this address, as in "lock" or "table+0x40"; or NULL. */
const char *symbols_variable(struct symbols *symbols, uintptr_t address);

/* The innermost place that is not in the C or C++ library or the shim; or NULL if there are no places. */
const struct place *places_own_code(const GPtrArray *places);

/* As in "transfer at bank.c:17" or "do_command(THD*) (mariadbd+0x6f1a2b)", for g_free. */
char *place_text(const struct place *place);
