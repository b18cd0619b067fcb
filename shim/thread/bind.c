#include "shim/thread/bind.h"

#include "runtime/monitor.h"
#include "shim/signal/signal.h"
#include "shim/start/start.h"
#include "shim/thread/filter.h"
#include "shim/thread/robust.h"

#include <sched.h>
#include <sys/prctl.h>

#define BIT_IF_INHERITED(reason, text, inherited) | (inherited) << (reason)
enum { INHERITED_REASONS = 0 BIND_REASONS(BIT_IF_INHERITED) };

static void add_reason(struct thread *thread, enum bind_reason reason)
{
    if (!(thread->bind_reasons & 1 << reason))
        fetch_add(&state.bound_by_reason[reason], 1);
    thread->bind_reasons |= 1 << reason;
    if (thread->task.bound_reason)
        return;
    fetch_add(&state.bound_tasks, 1);
    if (thread_is_main(thread)) {
        router_replace();
        store_relaxed(&thread->direct, ALL_SIGNALS);
    }
    store_relaxed(&thread->task.bound_reason, reason);
}

void thread_settle_binding(struct thread *thread, enum bind_reason reason, bool holds)
{
    struct task *task = &thread->task;
    struct carrier *home = task->home;
    if (holds && home) {
        add_reason(thread, reason);
        task_interrupt(task, ATTEND_MOVE | ATTEND_SIGNAL);
    } else {
        thread->bind_reasons &= ~(1 << reason);
        if (home && !task->bound_reason && !thread->is_visiting) {
            store_relaxed(&task->home, NULL);
            carrier_dismiss(home);
        }
    }
    lock_release(&task->lock);
    if (task == task_self())
        task_attend(task);
}

bool thread_bind(struct thread *self, enum bind_reason reason)
{
    lock_acquire(&self->task.lock);
    bool has_home = task_bind(&self->task);
    thread_settle_binding(self, reason, true);
    return has_home;
}

long call_for_own_thread(struct call *call, enum bind_reason reason)
{
    struct thread *self = call->self;
    if (thread_is_alone())
        shim_stop_and_call(call, NULL);
    if (self->task.bound_reason) {
        task_go_home(&self->task);
        long result = call_quick(call);
        if (!sys_failed(result))
            thread_bind(self, reason);
        return result;
    }
    if (thread_is_main(self)) /* before the first kernel thread has state for a new one to inherit */
        router_replace();
    lock_acquire(&self->task.lock);
    struct carrier *home = task_bind(&self->task);
    long errand[7] = {call->nr};
    __builtin_memcpy(errand + 1, call->arg, sizeof call->arg);
    long result = home ? carrier_run_errand(home, errand) : -ENOMEM;
    thread_settle_binding(self, reason, !sys_failed(result));
    return result;
}

void thread_confine(struct thread *thread)
{
    thread->must_confine = true;
    if (thread->filter || load_relaxed(&filters.cover_all))
        store_relaxed(&thread->direct, ALL_SIGNALS);
    fetch_or(&thread->task.attention, ATTEND_SIGNAL);
}

bool thread_bind_newborn(struct thread *child, struct thread *parent)
{
    unsigned reasons = parent->bind_reasons & INHERITED_REASONS;
    reasons |= child->unshared ? 1 << BIND_NAMESPACES : 0;
    reasons |= load_ordered(&filters.cover_all) && !filters.are_harmless ? 1 << BIND_SECCOMP : 0;
    lock_acquire(&child->task.lock);
    child->filter = load_relaxed(&parent->filter);
    if (reasons && !child->task.home) { /* started from here, so that it inherits this carrier's state */
        struct carrier *home = NULL;
        carrier_start(CARRIER_BOUND, NULL, &home);
        store_ordered(&child->task.home, home);
    }
    for (int reason = 0; child->task.home && reason < BIND_REASON_COUNT; reason++)
        if (reasons & 1 << reason)
            add_reason(child, reason);
    child->has_own_fds = parent->has_own_fds || child->unshared & CLONE_FILES;
    if (child->task.home && (child->has_own_fds || reasons & 1 << BIND_SECCOMP))
        thread_confine(child);
    lock_release(&child->task.lock);
    return !reasons || child->task.home;
}

void thread_arrived(struct task *task)
{
    struct thread *self = thread_of(task);
    struct carrier *carrier = carrier_self();
    if (!thread_is_main(self) && !carrier->restricted) {
        sys(prctl, PR_SET_NAME, task->name);
        robust_register(self);
    }
    mask_sync_carrier(self);
}

void thread_visit_first(struct thread *main)
{
    lock_acquire(&main->task.lock);
    main->is_visiting = true;
    task_bind(&main->task);
    lock_release(&main->task.lock);
    task_go_home(&main->task);
}

void thread_end_visit(struct thread *main)
{
    store_ordered(&main->is_visiting, false);
    task_unbind();
}

int pool_tid(void)
{
    for_each_carrier (carrier)
        if (load_relaxed(&carrier->role) == CARRIER_SERVICE && carrier->service == monitor_run)
            return carrier->tid;
    return state.pid;
}

int thread_kernel_tid(int tid)
{
    struct task *task = tid >= TASK_FIRST_TID ? task_find_locked(tid) : NULL;
    if (!task)
        return tid;
    tid = task->home ? task->home->tid : pool_tid();
    lock_release(&task->lock);
    return tid;
}

long carrier_run_errand(struct carrier *carrier, long call[7])
{
    if (carrier == carrier_self())
        return call_raw(call[0], call + 1);
    struct shim_carrier *runner = (struct shim_carrier *)carrier;
    unsigned turns = 0;
    for (long *none = NULL; !compare_swap(&runner->errand, &none, call); none = NULL)
        back_off(&turns);
    for (; load_acquire(&runner->errand) == call; back_off(&turns))
        signal_kick(carrier);
    return call[0];
}
