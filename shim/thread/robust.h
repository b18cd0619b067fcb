/* Robust mutex lists. The kernel walks one only when a kernel thread ends, so a task's is walked here. */
#pragma once

#include "shim/thread.h"

/* Tells the caller's carrier, which must be its home, for the case that the process dies. */
void robust_register(const struct thread *self);

/* At the thread's exit: marks the locks that it still holds. */
void robust_release(struct thread *self);
