/* Which of glibc's locks a futex word belongs to, and who holds it. */
#pragma once

#include "cli/inspect/snapshot.h"

struct lock_identity {
    const char *kind;  /* "mutex", "rwlock", "join", or else "futex" */
    uintptr_t address; /* of the lock, or else of the word */
    int holder;        /* the tid of the task that must act for the wait to end; 0 if it is not known */
};

struct lock_identity lock_identify(const struct snapshot *snapshot, uintptr_t word);
