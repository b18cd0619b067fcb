/* What bench and check stand on: signals, a scratch folder, files and failures. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* From here on SIGINT, SIGTERM and SIGHUP only set harness_interrupted, so that every wait ends early
 * and the command can clean up. */
void harness_catch_signals(void);
bool harness_interrupted(void);

/* Removes the scratch folder. Then dies of the signal that was caught, if any, or returns the status. */
int harness_finish(int status);

/* Seconds on the monotonic clock. */
double harness_now(void);

/* A path, for g_free, in a temporary folder that others may enter but not list. */
char *scratch_path(const char *name);

/* Makes the scratch folder this existing one, which is then left in place. */
void scratch_adopt(const char *folder);

/* As rm -rf, whatever the permissions inside. */
void remove_tree(const char *path);

/* At most the last `limit` bytes of a regular file; empty for anything else, such as a link. */
GString *read_file_end(const char *path, size_t limit);

/* The last few lines of a file, for g_free. */
char *log_tail(const char *path);

/* Why a command could not go on. */
struct failure {
    char *cause;
    char *log; /* the last lines of the log that tells more, or NULL */
};

/* Records the failure, with the tail of `log_path` unless that is NULL, and returns false. Whatever
 * fails after a signal has failed because of it. */
bool fail(struct failure *failure, const char *log_path, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Makes the cause "CONTEXT: cause". */
void failure_prefix(struct failure *failure, const char *context);

void failure_clear(struct failure *failure);
void failure_print(const struct failure *failure);
json_t *failure_json(const struct failure *failure);
