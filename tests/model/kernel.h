/* What the simulated kernel offers to scenarios, besides the system calls that the runtime makes. */
#pragma once

#include "runtime/base.h"

/* The pipe is one non-blocking fd, for both reading and writing. It counts bytes and has no limit. */
enum { EPOLL_FD, DUPLICATE_EPOLL_FD, TOKEN_FD, PIPE_FD, FDS };

extern bool kernel_has_membarrier;

/* To use it is a failure. */
extern int kernel_closed_fd;

/* Those that the kernel still counts, with the first. */
int kernel_thread_count(void);
