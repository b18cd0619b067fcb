/* Reports. A command gathers its findings in one JSON document, and every format is drawn from that. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* A file that the user asked for. */
struct report_file {
    const char *path; /* NULL if not wanted, "-" for stdout */
    void (*render)(GString *out, json_t *report);
};

/* Sets the path, after making sure that it can be written: better to learn that before the work. */
void report_file_choose(struct report_file *file, const struct argp_state *state, const char *what,
                        const char *path);

/* Whether it is wanted, and writing it again replaces it, unlike with a pipe or stdout. */
bool report_file_is_rewritable(const struct report_file *file);

/* Writes those that are wanted. Complains and returns false if any cannot be written. */
bool report_files_write(const struct report_file *files, size_t count, json_t *report);

/* Where the summary for people goes: stdout, unless a file has taken it. */
FILE *report_terminal(const struct report_file *files, size_t count);

/* The fields that all reports open with: format, version, greenshim, date, command, settings. */
json_t *report_new(const char *format, int version, char **command, char **environment);

void report_render_json(GString *out, json_t *report);

/* Appends a formatted sentence to an array. */
void report_note(json_t *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints foreign text with a prefix on each line. */
void report_print_quoted(FILE *stream, const char *prefix, const char *text);

/* Prints a sentence broken into lines, the first after `lead` and the others under it. */
void report_print_wrapped(FILE *stream, const char *lead, const char *text);

/* Foreign text made safe for HTML and XML, between tags or in an attribute, for g_free. */
char *report_markup(const char *text);

/* The words as a line that a shell splits into the same words, for g_free. */
char *report_shell_line(char *const *words);

/* A field of an object: "" or 0 if it is missing or of another type. */
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
