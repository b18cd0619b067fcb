/* The report of check as text and as JUnit XML. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

void check_print(FILE *stream, json_t *report);
void check_render_junit(GString *out, json_t *report);
