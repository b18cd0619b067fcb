/* The GREENSHIM_ variables. */
#pragma once

#include "runtime/text.h"

#include <linux/limits.h>

/* A number that is not set is 0, a choice is its index, and a path is absolute, "-" or empty. */
struct settings {
#define NUMBER(NAME, flag, ...) uint64_t flag;
#define CHOICE(NAME, flag, ...) uint64_t flag;
#define PATH(NAME, flag, ...) char flag[PATH_MAX];
#include "shim/options.def"
#undef NUMBER
#undef CHOICE
#undef PATH
};

enum { START_AT_THREAD, START_AT_LOAD, START_NEVER };

extern struct settings settings;

/* Takes every good setting, and describes the first bad one in `complaint`. Returns whether all were good. */
bool settings_read(struct settings *into, char *const *environment, struct text *complaint);
