/* Talking to the user: colour, messages, and other people's text shown as nothing but text. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

/* Whether the stream is a terminal that can move its cursor. */
bool term_is_interactive(FILE *stream);

/* Whether the stream is such a terminal and NO_COLOR is unset or empty. */
bool term_has_colour(FILE *stream);

/* fprintf, in the style if the stream has colour. Pass foreign text through term_text first. */
void term_print(FILE *stream, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A copy, for g_free, that is valid UTF-8 on one line: control characters, direction overrides and
 * stray bytes are spelled out, as in \n, \x1b and \u202e. */
char *term_text(const char *text);

/* The same, but line feeds and tabs stay, and a carriage return before a line feed is dropped. */
char *term_lines(const char *text);

/* A JSON string from any bytes. What is not UTF-8 becomes U+FFFD, and NULL becomes null. */
json_t *json_text(const char *text);

/* One line on stderr, after the command's name. The whole message goes through term_text. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
_Noreturn void die(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Complains, points to --help and exits with argp_err_exit_status. */
_Noreturn void usage_error(const struct argp_state *state, const char *format, ...) G_GNUC_PRINTF(2, 3);
