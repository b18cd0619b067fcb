/* The calls that send signals and wait for them. */
#include "shim/signal/signal.h"

#include "shim/user.h"

#define STOPS (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static struct signal signal_from_here(int number, int code)
{
    unsigned uid = carrier_self()->restricted ? 0 : (unsigned)sys(getuid);
    return (struct signal){.number = number, .code = code, .sender = {state.pid, uid}};
}

/* Call with the target's lock held. */
static long send_to_thread(struct thread *target, const struct signal *signal)
{
    int number = signal->number;
    if (SIGNAL_BIT(number) & UNBLOCKABLE)
        return sys(tgkill, state.pid, carrier_self()->tid, number);
    if (!(SIGNAL_BIT(number) & target->direct & ROUTED) ||
        load_relaxed(&target->task.carrier) != target->task.home)
        return queue_send(target, signal);
    siginfo_t info = {0};
    __builtin_memcpy(&info, signal, sizeof *signal);
    int tid = target->task.home->tid;
    return signal->code == SI_TKILL ? sys(tgkill, state.pid, tid, number)
                                    : sys(rt_tgsigqueueinfo, state.pid, tid, number, &info);
}

/* `signal` is NULL for a plain tgkill. */
static long send_by_tid(struct call *call, int tid, int number, const struct signal *signal)
{
    struct thread *target = thread_find_locked(tid);
    if (!target) {
        if (tid == state.pid) /* natively the main thread lingers after it has exited */
            return (unsigned)number > LAST_SIGNAL ? -EINVAL : 0;
        return thread_is_carrier_tid(tid) ? -ESRCH : call_kernel(call);
    }
    long result = (unsigned)number > LAST_SIGNAL ? -EINVAL : 0;
    if (number && !result) {
        struct signal plain = signal ? *signal : signal_from_here(number, SI_TKILL);
        plain.number = number;
        result = send_to_thread(target, &plain);
    }
    lock_release(&target->task.lock);
    if (!result && number && SIGNAL_BIT(number) & (STOPS | SIGNAL_BIT(SIGCONT)))
        queue_discard(target, number == SIGCONT ? STOPS : SIGNAL_BIT(SIGCONT));
    return result;
}

long on_tkill(struct call *call)
{
    return send_by_tid(call, (int)call->arg[0], (int)call->arg[1], NULL);
}

long on_tgkill(struct call *call)
{
    if ((int)call->arg[0] != state.pid)
        return call_kernel(call);
    return send_by_tid(call, (int)call->arg[1], (int)call->arg[2], NULL);
}

static bool may_forge(const struct call *call, const struct signal *signal, int tid)
{
    return (signal->code < 0 && signal->code != SI_TKILL) || tid == call->self->task.tid;
}

long on_rt_tgsigqueueinfo(struct call *call)
{
    struct signal signal;
    int tid = (int)call->arg[1];
    if ((int)call->arg[0] != state.pid || tid <= 0)
        return call_kernel(call);
    if (!user_read(&signal, call->arg[3]))
        return -EFAULT;
    return may_forge(call, &signal, tid) ? send_by_tid(call, tid, (int)call->arg[2], &signal) : -EPERM;
}

static bool is_this_process(int pid)
{
    return pid == state.pid || task_find(pid);
}

/* A signal that the process sends itself is delivered before the call returns, if the caller is to have it.
 */
static long send_to_process(struct call *call, const struct signal *signal)
{
    long result = 0;
    if (signal && signal->number > 0 && signal->number <= LAST_SIGNAL &&
        SIGNAL_BIT(signal->number) & ALWAYS_CAUGHT && !carrier_self()->restricted)
        router_hold(signal);
    else
        result = call_quick(call);
    if (!result)
        router_catch_up();
    return result;
}

long on_kill(struct call *call)
{
    if (!is_this_process((int)call->arg[0]))
        return send_to_process(call, NULL);
    struct signal signal = signal_from_here((int)call->arg[1], SI_USER);
    call->arg[0] = state.pid;
    return send_to_process(call, &signal);
}

long on_rt_sigqueueinfo(struct call *call)
{
    struct signal signal;
    int pid = (int)call->arg[0];
    if (!is_this_process(pid))
        return call_quick(call);
    if (!user_read(&signal, call->arg[2]))
        return -EFAULT;
    if (!may_forge(call, &signal, pid))
        return -EPERM;
    signal.number = (int)call->arg[1];
    call->arg[0] = carrier_self()->tid;
    return send_to_process(call, &signal);
}

long on_pidfd_send_signal(struct call *call)
{
    return send_to_process(call, NULL);
}

long on_pause(struct call *call)
{
    while (!call->self->has_claim)
        task_wait(NULL, NEVER, WAIT_SIGNAL, 0);
    return -EINTR;
}

long on_rt_sigsuspend(struct call *call)
{
    long error = call->arg[0] ? mask_swap_in(call->self, call->arg[0], call->arg[1]) : -EFAULT;
    mask_sync_carrier(call->self);
    return error ? error : on_pause(call);
}

/* A task that takes signals straight from the kernel waits there. */
static bool await_directly(struct thread *self, sigmask set, uint64_t deadline, struct signal *signal)
{
    siginfo_t info;
    struct timespec timeout = time_to_timespec(time_until(deadline, clock_now()));
    set &= ROUTED;
    long arg[6] = {(long)&set, (long)&info, deadline == NEVER ? 0 : (long)&timeout, sizeof set};
    self->task.wait_kind = WAIT_CALL;
    self->task.wait_object = SYS_rt_sigtimedwait;
    long result = interruptible_syscall(SYS_rt_sigtimedwait, arg, &self->task.attention);
    self->task.wait_kind = WAIT_NONE;
    if (result > 0)
        __builtin_memcpy(signal, &info, sizeof *signal);
    else
        signal_interrupts(self);
    return result > 0;
}

static long await_signal(struct thread *self, sigmask set, uint64_t deadline, struct signal *signal)
{
    for (;;) {
        if (queue_take(self, set, signal) || router_take(set, signal))
            return 0;
        if (self->has_claim)
            return -EINTR;
        if (deadline != NEVER && clock_now() >= deadline)
            return -EAGAIN;
        if (!self->direct)
            task_wait(NULL, deadline, WAIT_SIGNAL, set);
        else if (await_directly(self, set, deadline, signal))
            return 0;
    }
}

long on_rt_sigtimedwait(struct call *call)
{
    struct thread *self = call->self;
    sigmask set;
    uint64_t timeout = NEVER;
    if (call->arg[3] != sizeof set)
        return -EINVAL;
    if (!user_read(&set, call->arg[0]))
        return -EFAULT;
    long error = call->arg[2] ? user_read_time(&timeout, call->arg[2]) : 0;
    if (error)
        return error;
    siginfo_t info = {0};
    set &= ~UNBLOCKABLE;
    store_ordered(&self->awaited, set);
    error = await_signal(self, set, time_add(clock_now(), timeout), (struct signal *)&info);
    store_ordered(&self->awaited, 0);
    if (load_ordered(&self->pending) & ~self->mask)
        fetch_or(&self->task.attention, ATTEND_SIGNAL);
    if (load_ordered(&router_known) & set)
        router_refresh(true);
    if (error)
        return error;
    return call->arg[1] && !user_write(call->arg[1], &info) ? -EFAULT : info.si_signo;
}

/* Natively, a signal that was sent before a message has been handled when that is received. */
long on_message(struct call *call)
{
    long result = call_slow(call);
    router_catch_up();
    return result;
}
