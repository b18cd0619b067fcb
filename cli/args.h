/* Values of options. Each function allows spaces around the value, and exits with a usage error that
 * names `what` (such as "--rounds") if the value is bad. */
#pragma once

#include <argp.h>
#include <glib.h>

long long args_number(const struct argp_state *state, const char *what, const char *text, long long least,
                      long long most);

/* A time above zero in seconds, from "1.5", "1.5s", "200ms" or "2m". */
double args_seconds(const struct argp_state *state, const char *what, const char *text);

/* The one of "first|second|..." that the text names in any letter case, for g_free. */
char *args_choice(const struct argp_state *state, const char *what, const char *text, const char *choices);

/* A command line for the shell that is not blank, with Windows line ends mended, for g_free. */
char *args_shell_command(const struct argp_state *state, const char *what, const char *text);

/* A Perl-style regular expression that matches bytes, with ^ and $ at every line. */
GRegex *args_regex(const struct argp_state *state, const char *what, const char *text);

/* Checks a file that can be written, or "-", and that no other option has named. */
void args_output_file(const struct argp_state *state, const char *what, const char *path);

/* For ARGP_KEY_ARG under ARGP_IN_ORDER: takes this argument and all that follow, options or not. */
char **args_rest(struct argp_state *state);
