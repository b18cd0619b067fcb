/* Values for json_pack. Where one returns NULL, the format "o?" gives null and "o*" leaves the key out. */
#pragma once

#include <inttypes.h>

#include "cli/inspect/words.h"
#include "cli/term.h"

static inline json_t *json_address(uintptr_t address)
{
    return json_sprintf("0x%" PRIxPTR, address);
}

static inline json_t *json_seconds(uint64_t ns)
{
    return ns == NEVER ? NULL : json_real(seconds_of(ns));
}

static inline json_t *json_nonzero(json_int_t number)
{
    return number ? json_integer(number) : NULL;
}

static inline json_t *json_optional_text(const char *text)
{
    return text ? json_text(text) : NULL;
}

/* Writes the value on one line of plain ASCII, which no terminal can take for a command, and releases it. */
static inline void json_put(FILE *stream, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    fputs(text, stream);
    json_decref(value);
}
