/* What a run wrote, as text that can be compared. */
#pragma once

#include <glib.h>

struct written {
    GString *listing;     /* a line for each entry, such as "out/a.txt: file, mode 644" */
    GHashTable *contents; /* the name of each regular file, to its text */
};

void written_init(struct written *written);
void written_clear(struct written *written);

/* Adds everything below `folder`, named with the prefix, unless the name matches one of `ignored`. */
void written_add_tree(struct written *written, const char *folder, const char *prefix,
                      const GPtrArray *ignored);

/* A file's text without the lines that match one of `ignored`, for g_free. For a file that is binary or
 * larger than `limit`, one line with its size and checksum. */
char *written_text(const char *path, size_t limit, const GPtrArray *ignored);
