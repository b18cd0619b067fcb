/* Threads' names, and their files in /proc. */
#pragma once

#include "shim/call.h"

/* PR_SET_NAME and PR_GET_NAME. */
long proc_own_name(struct call *call);

/* After ENOENT: if that argument is a path through a task's tid, makes the call for its kernel thread. */
long proc_retry_for_task(struct call *call, int path_at);

/* For a write to a task's `comm` file. */
long proc_write_name(struct call *call, int tid);
