/* Waiting for any of several fds. The kernel gives the answers; the reactor says when to ask. */
#pragma once

#include "shim/io/descriptor.h"
#include "shim/io/timeout.h"

struct watch {
    int fd;
    uint32_t events;
    struct descriptor *descriptor;
    uint64_t seen;
    struct resource_waiter waiter;
};

struct polling {
    struct timeout timeout;
    size_t most; /* fds that the call names */
    /* Fills in each `fd` and `events`. Returns how many, or an error. */
    long (*list)(struct polling *, struct watch *watches);
    /* Puts back what asking has overwritten. It may be NULL. */
    void (*restore)(struct polling *);
    /* Reports its one fd as readable and no more, if it can. It may be NULL. */
    bool (*answer_readable)(struct polling *);
    size_t scratch_used; /* by the caller, at the start of the thread's scratch memory */
};

/* Returns the call's result. */
long polling_run(struct polling *polling);
