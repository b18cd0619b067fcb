/* The lines of JSON that GREENSHIM_REPORT asks for. */
#pragma once

#include "runtime/text.h"

void report_init(const char *command);

/* The lines for going green or native, and for exit. Each is written once by a process. */
void report_start(void);
void report_exit(void);

/* No more calls may be made for the report, since a seccomp filter may forbid them. */
void report_silence(void);

/* Opens the file while that is still possible: before a chroot or a change of user. */
void report_hold_file(void);

/* As the runtime starts, the open file joins its hidden fds. As it ends, the file stays open only if need be.
 */
void report_hide_file(void);
void report_unhide_file(void);

/* For other events: report_begin, then fields, then report_end. */
enum { REPORT_LINE_BYTES = 1536 };
void report_begin(struct text *line, const char *event);
void report_add_text(struct text *line, const char *name, const char *value);
void report_add_number(struct text *line, const char *name, uint64_t value);
void report_end(struct text *line);
