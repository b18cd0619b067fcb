/* What a live process's file descriptors lead to. */
#pragma once

struct files *files_new(int pid);
void files_free(struct files *files);

/* As in "/var/log/x", "pipe:[123]" or "tcp 127.0.0.1:80 <-> 127.0.0.1:51234"; NULL if it is not known.
 * The text belongs to `files`. */
const char *files_describe(struct files *files, int fd);
