/* The other calls that touch what the kernel keeps per thread. */
#include "shim/io/hidden.h"
#include "shim/signal/signal.h"
#include "shim/start/start.h"
#include "shim/thread/bind.h"
#include "shim/thread/proc.h"
#include "shim/user.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

long on_own_setting(struct call *call)
{
    return call_for_own_thread(call, BIND_THREAD_SETTING);
}

long on_personality(struct call *call)
{
    return (int)call->arg[0] == -1 ? call_quick(call) : on_own_setting(call);
}

long on_setns(struct call *call)
{
    return call_for_own_thread(call, BIND_NAMESPACES);
}

void thread_took_own_fds(struct thread *self)
{
    lock_acquire(&self->task.lock);
    bool had_them = self->has_own_fds;
    self->has_own_fds = true;
    thread_confine(self);
    lock_release(&self->task.lock);
    mask_sync_carrier(self);
    if (!had_them)
        hidden_close_copies();
}

long on_unshare(struct call *call)
{
    bool takes_fds = call->arg[0] & CLONE_FILES;
    if (!call->arg[0])
        return call_quick(call);
    long result = call_for_own_thread(call, BIND_NAMESPACES);
    if (!result && takes_fds)
        thread_took_own_fds(call->self);
    return result;
}

/* The main thread's setting stays on the first kernel thread, which never ends. */
static long parent_death_signal(struct call *call)
{
    if (thread_is_main(call->self))
        return carrier_run_errand(runtime.pool.first, (long[7]){call->nr, call->arg[0], call->arg[1]});
    return (int)call->arg[0] == PR_GET_PDEATHSIG ? call_quick(call)
                                                 : call_for_own_thread(call, BIND_PARENT_DEATH);
}

long on_prctl(struct call *call)
{
    switch ((int)call->arg[0]) {
    case PR_SET_NAME:
    case PR_GET_NAME:
        return proc_own_name(call);
    case PR_GET_TID_ADDRESS:
        return user_write(call->arg[1], &call->self->clear_tid) ? 0 : -EFAULT;
    case PR_SET_PDEATHSIG:
    case PR_GET_PDEATHSIG:
        return parent_death_signal(call);
    case PR_SET_SECCOMP:
        return on_seccomp(call);
    case PR_SET_SYSCALL_USER_DISPATCH:
        if (call->arg[1] != PR_SYS_DISPATCH_OFF && thread_is_alone())
            shim_stop_and_call(call, "the program uses Syscall User Dispatch itself");
        return call->arg[1] == PR_SYS_DISPATCH_OFF ? 0 : -EINVAL;
    case PR_SET_NO_NEW_PRIVS:
        return !carrier_self()->restricted && sys(prctl, PR_GET_NO_NEW_PRIVS) == 1
                   ? call_quick(call)
                   : call_for_own_thread(call, BIND_NO_NEW_PRIVILEGES);
    case PR_CAP_AMBIENT:
        return call->arg[1] == PR_CAP_AMBIENT_IS_SET ? call_quick(call) : on_own_credentials(call);
    case PR_SET_KEEPCAPS:
    case PR_SET_SECUREBITS:
    case PR_CAPBSET_DROP:
        return on_own_credentials(call);
    case PR_SET_TIMERSLACK:
    case PR_SET_TSC:
    case PR_MCE_KILL:
    case PR_SET_SPECULATION_CTRL:
    case PR_SET_IO_FLUSHER:
        return on_own_setting(call);
    default:
        return call_quick(call);
    }
}

/* A child that asks to be traced has the carrier that forked it as its tracer. */
long on_ptrace(struct call *call)
{
    struct thread *self = call->self;
    long request = call->arg[0];
    if (request == PTRACE_TRACEME && thread_is_alone())
        shim_stop_and_call(call, "it has asked to be traced");
    if (request == PTRACE_TRACEME || request == PTRACE_ATTACH || request == PTRACE_SEIZE)
        return thread_bind(self, BIND_TRACING) ? call_kernel(call) : -ENOMEM;
    long result = call_quick(call);
    if (result == -ESRCH && self->forked_on && self->forked_on != carrier_self())
        result = carrier_run_errand(self->forked_on,
                                    (long[7]){call->nr, request, call->arg[1], call->arg[2], call->arg[3]});
    return result;
}

long on_perf_event_open(struct call *call)
{
    int tid = (int)call->arg[1];
    struct thread *target =
        call->arg[4] & PERF_FLAG_PID_CGROUP ? NULL : thread_find_locked(tid ? tid : call->self->task.tid);
    if (!target)
        return call_quick(call);
    struct carrier *home = task_bind(&target->task);
    call->arg[1] = home ? home->tid : 0;
    long result = home ? call_quick(call) : -ENOMEM;
    thread_settle_binding(target, BIND_TRACING, result >= 0);
    return result;
}

long on_pidfd_open(struct call *call)
{
    enum { PIDFD_OF_THREAD = O_EXCL };
    int tid = (int)call->arg[0];
    struct thread *target =
        tid >= TASK_FIRST_TID && call->arg[1] & PIDFD_OF_THREAD ? thread_find_locked(tid) : NULL;
    if (target) {
        task_bind(&target->task);
        thread_settle_binding(target, BIND_TRACING, true);
    }
    call->arg[0] = thread_kernel_tid(tid);
    return call_quick(call);
}

long on_io_uring_setup(struct call *call)
{
    enum { WANTS_ONE_THREAD = 1 << 8 /* COOP_TASKRUN */ | 1 << 12 /* SINGLE_ISSUER */ };
    struct io_uring_params parameters;
    if (user_read(&parameters, call->arg[1]) && parameters.flags & WANTS_ONE_THREAD &&
        !thread_bind(call->self, BIND_IO_URING))
        return -ENOMEM;
    return call_kernel(call);
}

/* Requests are cancelled when the kernel thread that made them ends. */
long on_io_uring_enter(struct call *call)
{
    struct thread *self = call->self;
    struct io_uring_getevents_arg extended;
    thread_keep_carrier(call->self);
    if (!(call->arg[3] & IORING_ENTER_GETEVENTS) || !call->arg[2])
        return call_kernel(call);
    long error;
    if (!(call->arg[3] & IORING_ENTER_EXT_ARG)) {
        error = mask_swap_in(self, call->arg[4], call->arg[5]);
        call->arg[4] = 0;
    } else if (call->arg[5] == sizeof extended && user_read(&extended, call->arg[4])) {
        error = mask_swap_in(self, (long)extended.sigmask, extended.sigmask_sz);
        extended.sigmask = 0;
        call->arg[4] = (long)&extended;
    } else {
        error = 0;
    }
    return error ? error : mask_swap_out(self, call_slow(call));
}
