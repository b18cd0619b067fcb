/* The monitor. A task that does not come back in time keeps its carrier, and its worker moves to another. */
#pragma once

#include "runtime/base.h"

bool monitor_init(void);

/* The body of its kernel thread. */
void monitor_run(void);

/* It sleeps while all workers do. A worker calls this between idling and running a task. */
void monitor_resume(void);

/* Has it look at once at the inject queue, the pool's orders and `runtime.stopping`. */
void monitor_summon(void);
