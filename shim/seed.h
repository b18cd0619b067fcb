/* With GREENSHIM_SEED, tasks run one at a time in an order that the seed picks, and meet only such surprises
 * as POSIX allows. Call these only if `runtime.seeded`. */
#pragma once

#include "shim/call.h"
#include "shim/deadline.h"

/* The argument of SYS_shim_switch at a condition wait. The call then returns whether to wake spuriously. */
enum { SEED_MAY_WAKE = 1 };

void seed_before_call(struct call *call);

/* For a read on a stream socket: how many of `size` bytes to ask for. */
size_t seed_read_size(struct call *call, size_t size);

/* For a futex wait. If the answer is no, the deadline may have been put off. */
bool seed_wakes_spuriously(struct call *call, struct deadline *deadline);

void seed_delay(struct call *call, struct deadline *deadline);

/* The monitor has let a second task run, so the schedule no longer follows from the seed alone. */
void seed_note_retake(void);
