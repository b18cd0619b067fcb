/* What a task waits for. */
#pragma once

#include "cli/inspect/files.h"
#include "cli/inspect/snapshot.h"
#include "cli/inspect/symbols.h"

/* What does not apply is NULL or 0, unless it says otherwise. Strings belong to the context. */
struct wait {
    const char *kind; /* a wait kind's name or a lock's; NULL if it does not wait */
    const char *call;
    int fd; /* or -1 */
    const char *file;
    unsigned other_fds;
    uintptr_t word, lock;
    const char *variable; /* that holds the lock */
    int holder;
    sigmask signals;
    bool has_timeout;
    uint64_t time_left; /* or NEVER, which also stands for a timeout that the kernel keeps */
};

struct wait_context {
    const struct snapshot *snapshot;
    struct symbols *symbols;
    struct files *files; /* NULL for a core */
};

struct wait wait_of(const struct wait_context *context, const struct task_copy *task);

/* As in "mutex accounts, held by task 4194305 (teller)", for g_free. */
char *wait_text(const struct snapshot *snapshot, const struct wait *wait);

/* The names of a set's signals. */
GStrv signal_names(sigmask signals);
