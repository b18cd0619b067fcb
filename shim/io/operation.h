/* A call that waits for one fd: it is attempted without blocking, and the task parks between attempts. */
#pragma once

#include "shim/io/descriptor.h"

/* From an attempt: only a call that blocks in the kernel gives the native result. */
enum { MUST_BLOCK = -514 };

struct operation {
    struct call *call; /* its first argument is the fd */
    struct descriptor *descriptor;
    uint32_t event; /* EPOLLIN or EPOLLOUT */

    /* Returns the call's result, -EAGAIN or MUST_BLOCK. */
    long (*attempt)(struct operation *);
    /* Makes the call as the program would. NULL means call_slow. */
    long (*block)(struct operation *);

    uint64_t deadline;   /* 0 until it is taken from the fd's mode and timeout */
    uint64_t seen;       /* the readiness before the last attempt */
    bool never_waits;    /* whatever the fd's mode */
    bool may_park_first; /* if the descriptor is quiet */
    bool has_progressed; /* an earlier run has done part of the call */
};

/* Returns the result of an attempt, or -EAGAIN after a timeout, or what a signal calls for. */
long operation_run(struct operation *operation);

/* Runs it until `advance`, which rewrites the call for the rest, returns false. Returns the sum of the
 * results, or the error that came first. */
long operation_complete(struct operation *operation, bool (*advance)(struct operation *, long result));

/* Natively a call that is partly done returns its count, and leaves the socket's error for the next one.
 * Returns whether another attempt would leave it too. */
bool operation_may_go_on(const struct operation *operation);

/* For a call that has no flag against blocking. The first returns what to pass to the second, or MUST_BLOCK
 * if the fd is no longer sole. */
long operation_begin_nonblocking(const struct operation *operation);
void operation_end_nonblocking(const struct operation *operation, long mode);

/* For a call that is left to the kernel and seldom waits, since its fd is a file or does not block. */
static inline long call_as_it_is(struct call *call)
{
    task_spend_budget();
    return call_kernel(call);
}
