/* The examinations of `greenshim doctor`. Each prints its findings and returns whether all is well. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum grade { GRADE_OK, GRADE_NOTE, GRADE_NO };

/* Prints one finding, and returns whether its grade is other than GRADE_NO. */
bool doctor_say(enum grade grade, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints what to do about the last finding. */
void doctor_advise(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, for one of the library's reasons to stay native. */
void doctor_advise_on(const char *reason);

bool doctor_examine_system(void);
bool doctor_examine_binary(const char *path);
bool doctor_examine_process(int pid);
