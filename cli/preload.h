/* Finding the library, and environments with and without it. An environment here is a GLib string
 * vector, as from g_get_environ; a function that takes one frees it and returns its successor. */
#pragma once

#include <argp.h>

/* This executable's absolute path. */
const char *preload_own_path(void);

/* The library's absolute path, for g_free. NULL, after a complaint, if it is missing or unusable. */
char *preload_find_library(void);

/* Adds the library after whatever else LD_PRELOAD names, in place of any other copy of it. */
char **preload_add(char **environment, const char *library);

/* Takes the library out of LD_PRELOAD. */
char **preload_remove(char **environment);

/* A child parser with a flag for each line of the library's option table. Its input is the address of
 * an environment, in which it sets the GREENSHIM_ variables. */
extern const struct argp preload_argp;

/* The same without the flags that name files, for commands that read those files themselves. */
extern const struct argp preload_tuning_argp;
