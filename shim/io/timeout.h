/* The relative timeout of a call in the poll, select and epoll_wait families. */
#pragma once

#include "shim/call.h"

enum timeout_form { IN_MILLISECONDS, IN_TIMESPEC, IN_TIMEVAL };

struct timeout {
    struct call *call;
    long *argument;
    enum timeout_form form;
    long address;      /* of the program's structure */
    uint64_t length;   /* 0 and NEVER included */
    uint64_t deadline; /* 0 until it is first needed */
    long value[2];     /* what the kernel is given in its place */
};

/* Returns 0, -EFAULT or -EINVAL. */
long timeout_read(struct timeout *timeout, struct call *call, int argument, enum timeout_form form);

uint64_t timeout_deadline(struct timeout *timeout);

/* Makes the call with no time to wait. */
long timeout_ask(struct timeout *timeout);

/* Makes the call with the time that is left. A handler ends it with -EINTR. */
long timeout_block(struct timeout *timeout);

/* Tells the program how much is left, as select and ppoll do. */
void timeout_write_back(const struct timeout *timeout);
