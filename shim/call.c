#include "shim/call.h"

#include "shim/signal/signal.h"
#include "shim/user.h"

#include <linux/futex.h>

/* A call is slow if it takes longer than handing a worker off several times over. One slow call in ten is
 * about where always handing off begins to pay. */
enum { SLOW_TICKS = 150000, SLOW_CALL_WEIGHT = 8, HAND_OFF_AT = 16, MOST_SLOWNESS = 32 };

bool call_reads_signals(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_epoll_ctl:
        return true;
    default:
        return false;
    }
}

/* The kernel looks for the thread's signals on the carrier, and leaves some there. */
static inline long perform(struct thread *self, long number, const long arg[6], const uint32_t *attention)
{
    struct loan loan = {0};
    if (unlikely(load_relaxed(&self->pending)) && call_reads_signals(number))
        loan = queue_lend(self);
    long result = attention ? interruptible_syscall(number, arg, attention) : call_raw(number, arg);
    if (unlikely(loan.count))
        queue_reclaim(self, loan);
    if (unlikely(result == -EPIPE || result == -EFBIG))
        queue_collect_write_signals(self);
    return result;
}

long call_instead(struct thread *self, long number, const long arguments[6])
{
    return perform(self, number, arguments, NULL);
}

long call_quick(struct call *call)
{
    return perform(call->self, call->nr, call->arg, NULL);
}

long call_once(struct call *call)
{
    struct task *task = &call->self->task;
    const struct shim_carrier *carrier = shim_carrier_self();
    uint32_t caught = load_relaxed(&carrier->caught);
    task->wait_object = call->nr;
    task->wait_deadline = NEVER;
    if (unlikely(task->home)) /* queue_send sets an attention bit and then reads this */
        store_ordered(&task->wait_kind, WAIT_CALL);
    else
        task->wait_kind = WAIT_CALL;
    long result = perform(call->self, call->nr, call->arg, &task->attention);
    task->wait_kind = WAIT_NONE;
    call->was_kicked = load_relaxed(&carrier->caught) != caught;
    /* A debugger's stop gives EINTR too. Only a driver or a filter may give it for a reason of its own. */
    call->may_repeat = call->was_kicked || (call->nr != SYS_ioctl && !call->self->filter);
    return result;
}

/* The argument that points at a time limit counted from the start of the call, or NULL. */
static long *relative_limit_of(struct call *call)
{
    if (call->nr == SYS_io_getevents || call->nr == SYS_io_pgetevents)
        return &call->arg[4];
    bool is_futex_wait = call->nr == SYS_futex && (call->arg[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
    return is_futex_wait || call->nr == SYS_semtimedop ? &call->arg[3] : NULL;
}

static inline long repeat_while_cut_short(struct call *call, struct timespec *left, uint64_t deadline)
{
    for (;;) {
        long result = call_once(call);
        if (likely(!was_cut_short(call, result)) || signal_interrupts(call->self))
            return result;
        if (left)
            *left = time_to_timespec(time_until(deadline, clock_now()));
    }
}

/* The limit must not start afresh after each kick. */
static NOINLINE long call_with_limit(struct call *call, long *limit)
{
    long given = *limit;
    uint64_t length;
    if (user_read_time(&length, given))
        return repeat_while_cut_short(call, NULL, NEVER);
    struct timespec left = time_to_timespec(length);
    *limit = (long)&left;
    long result = repeat_while_cut_short(call, &left, time_add(clock_now(), length));
    *limit = given;
    return result;
}

static inline long call_until_done(struct call *call)
{
    long *limit = relative_limit_of(call);
    return unlikely(limit && *limit) ? call_with_limit(call, limit)
                                     : repeat_while_cut_short(call, NULL, NEVER);
}

static void hand_off(const struct call *call)
{
    if (task_hand_off() && (size_t)call->nr < CALL_NUMBERS)
        fetch_add(&state.handoffs_by_call[call->nr], 1);
}

NOINLINE long call_kernel(struct call *call)
{
    struct thread *self = call->self;
    if (unlikely(self->slowness >= HAND_OFF_AT))
        hand_off(call);
    uint64_t start = cpu_ticks();
    long result = call_until_done(call);
    if (unlikely(cpu_ticks() - start > SLOW_TICKS))
        self->slowness = LESSER(self->slowness + SLOW_CALL_WEIGHT, MOST_SLOWNESS);
    else if (self->slowness)
        self->slowness--;
    return result;
}

NOINLINE long call_slow(struct call *call)
{
    hand_off(call);
    return call_until_done(call);
}

_Noreturn void call_leave_dormant(struct frame *frame, const struct vector_state *vectors)
{
    if (vectors)
        vectors_load(vectors);
    frame_resume(frame);
}
