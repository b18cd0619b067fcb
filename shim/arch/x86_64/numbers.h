/* Calls that are newer than the oldest supported kernel headers. */
#pragma once

#include <sys/syscall.h>

#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif

/* The shim's own, for its wrappers of libc's lock functions. Linux leaves these numbers unused. */
#define SYS_shim_start 400
#define SYS_shim_bind 401
#define SYS_shim_switch 402
