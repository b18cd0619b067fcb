/* A task's backtrace, taken while the process runs. */
#pragma once

#include "cli/inspect/snapshot.h"
#include "cli/inspect/unwind.h"

struct backtrace {
    GBytes *addresses;  /* as from unwinder_walk; empty if there is none */
    const char *caveat; /* why it is missing or in doubt, or NULL */
    struct registers registers;
};

/* Refreshes the copy of the task, so that it belongs with the backtrace. False if the task has exited.
 * Only a task that is running is stopped, and only for as long as it takes to copy its stack. */
bool backtrace_take(struct unwinder *unwinder, const struct snapshot *snapshot, struct task_copy *task,
                    struct backtrace *backtrace);
