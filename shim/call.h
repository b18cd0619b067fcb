/* A system call of the program's, and the ways to hand it to the kernel. A handler returns the call's result,
 * or one of frame.h's RESTART_ values. It may rewrite the call, since a restart begins again from the frame.
 */
#pragma once

#include "shim/arch/x86_64/numbers.h"
#include "shim/thread.h"

struct call {
    long nr, arg[6];
    struct frame *frame;
    struct thread *self;
    const struct vector_state *vectors; /* NULL unless the call trapped */
    int named_tid;                      /* whose `comm` file it has opened */
    bool was_kicked; /* a signal or a kick interrupted the last call_once, which may have cut it short */
    bool may_repeat; /* if the last call_once gave -EINTR */
};

#define CALL(name, handler, traits) long handler(struct call *call);
#include "shim/calls.def"
#undef CALL

/* Three handlers serve any call, and other handlers too:
 *
 * call_quick   for one that cannot block.
 *
 * call_kernel  for one that may. The monitor takes the worker away if it does, and a signal ends it as it
 * would natively. A task whose calls have lately been slow gives up its worker first.
 *
 * call_slow    for one that is expected to block. */

/* One turn of call_kernel. It returns early if the task has attention bits, whether or not a handler is due.
 */
long call_once(struct call *call);

static inline bool was_cut_short(const struct call *call, long result)
{
    return result == RESTART_ALWAYS || result == RESTART_IF_ASKED || (result == -EINTR && call->may_repeat);
}

/* call_quick for another call than the program's, made on its behalf. */
long call_instead(struct thread *self, long number, const long arguments[6]);
#define CALL_INSTEAD(self, name, ...) call_instead(self, SYS_##name, (const long[6]){__VA_ARGS__})

static inline long call_raw(long number, const long arg[6])
{
    return raw_syscall(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* Whether a call could see a signal through a signalfd. */
bool call_reads_signals(long number);

/* Returns to the program from a process that has no runtime any more. */
_Noreturn void call_leave_dormant(struct frame *frame, const struct vector_state *vectors);

/* dispatch.c: where the entry and the catcher lead. */
void dispatch_patched(struct frame *frame);
_Noreturn void dispatch_attend(struct frame *frame);
void dispatch_dormant(struct frame *frame);

/* Has a trapped frame resume in the shim. */
void call_divert_trapped(struct frame *frame);
void call_free_trap_stack(struct thread *thread);
