/* clone, clone3, fork and vfork, in one form. */
#pragma once

#include "shim/call.h"

#include <sched.h>

#ifndef CLONE_CLEAR_SIGHAND
#define CLONE_CLEAR_SIGHAND (1ULL << 32)
#endif

struct clone_request {
    uint64_t flags;
    uintptr_t stack_top, tls;
    int *parent_tid, *child_tid;
    size_t stack_size; /* 0 unless the call is clone3 */
};

/* For a dormant process, where a bad address would fault. */
bool clone_makes_thread(const struct frame *frame);

/* process/fork.c */
long clone_process(struct call *call, const struct clone_request *request);
