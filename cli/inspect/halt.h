/* Stopping one kernel thread of another process for a moment. */
#pragma once

#include <sys/user.h>

/* Calls visit while the thread stands still. Returns 0, ptrace's error, or ETIMEDOUT for a thread that is
 * stuck in the kernel. However this process ends, the thread goes on and loses no signal. */
int halt_and_visit(int tid, void (*visit)(const struct user_regs_struct *, void *context), void *context);
