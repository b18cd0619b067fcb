#include "shim/signal/signal.h"

#include "runtime/memory.h"

#include <sys/resource.h>

struct queued {
    struct link link;
    struct signal signal;
};

static struct slab slab;
static uint64_t queued_count;

/* It sets memory aside, since abort and cancellation must work when there is no more. */
void queue_init(void)
{
    slab = (struct slab){0};
    void *first = slab_take(&slab, sizeof(struct queued));
    if (first)
        slab_give(&slab, first);
    queued_count = 0;
}

bool kernel_take(sigmask set, struct signal *signal)
{
    siginfo_t info;
    struct timespec at_once = {0};
    if (!set || sys(rt_sigtimedwait, &set, &info, &at_once, sizeof set) <= 0)
        return false;
    __builtin_memcpy(signal, &info, sizeof *signal);
    return true;
}

/* The kernel takes any sender's details from a thread that names itself, even as the way to its process. */
void kernel_put_back(const struct signal *signal, bool for_thread)
{
    siginfo_t info = {0};
    __builtin_memcpy(&info, signal, sizeof *signal);
    long tid = carrier_self()->tid;
    if (!for_thread)
        sys(rt_sigqueueinfo, tid, signal->number, &info);
    else if (sys(rt_tgsigqueueinfo, state.pid, tid, signal->number, &info) < 0)
        sys(tgkill, state.pid, tid, signal->number);
}

static bool is_over_limit(const struct signal *signal)
{
    struct rlimit limit = {0};
    return signal->number >= FIRST_REALTIME_SIGNAL && signal->code < 0 && signal->code != SI_TIMER &&
           !carrier_self()->restricted && sys(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit) == 0 &&
           load_relaxed(&queued_count) >= limit.rlim_cur &&
           /* gVisor states a limit of 0 and enforces none. A kick to oneself tells, and is harmless. */
           (limit.rlim_cur || sys(tgkill, state.pid, carrier_self()->tid, SIGKICK));
}

long queue_add(struct thread *thread, const struct signal *signal)
{
    sigmask bit = SIGNAL_BIT(signal->number);
    if (signal->number < FIRST_REALTIME_SIGNAL && thread->pending & bit)
        return 0;
    struct queued *queued = slab_take(&slab, sizeof *queued);
    if (!queued)
        return -EAGAIN;
    fetch_add(&queued_count, 1);
    queued->signal = *signal;
    list_append(&thread->queue, &queued->link);
    fetch_or(&thread->pending, bit);
    return 0;
}

void queue_add_own(struct thread *self, const struct signal *signal)
{
    lock_acquire(&self->task.lock);
    queue_add(self, signal);
    lock_release(&self->task.lock);
}

long queue_send(struct thread *thread, const struct signal *signal)
{
    sigmask bit = SIGNAL_BIT(signal->number);
    if (!(load_ordered(&thread->mask) & bit) && action_ignores(signal->number))
        return 0;
    long error = is_over_limit(signal) ? -EAGAIN : queue_add(thread, signal);
    if (error)
        return error;
    if (bit & ~load_ordered(&thread->mask)) {
        task_interrupt(&thread->task, ATTEND_SIGNAL);
    } else { /* it may be waiting in sigwait or on a signalfd, but nothing that it runs need be cut short */
        fetch_or(&thread->task.attention, ATTEND_SIGNAL);
        if (bit & load_ordered(&thread->awaited) || (load_ordered(&thread->task.wait_kind) == WAIT_CALL &&
                                                     call_reads_signals((long)thread->task.wait_object)))
            task_interrupt(&thread->task, ATTEND_SIGNAL);
        else
            task_wake(&thread->task);
    }
    return 0;
}

static struct queued *first_of(const struct link *from, int number)
{
    for (; from; from = from->next)
        if (container_of(from, struct queued, link)->signal.number == number)
            return container_of(from, struct queued, link);
    return NULL;
}

/* In the kernel's order: faults, and then the lowest number. */
bool queue_take(struct thread *thread, sigmask set, struct signal *signal)
{
    if (!(load_ordered(&thread->pending) & set))
        return false;
    lock_acquire(&thread->task.lock);
    sigmask ready = thread->pending & set;
    int number = __builtin_ffsll((long long)(ready & FAULTS ? ready & FAULTS : ready));
    struct queued *queued = first_of(thread->queue.first, number);
    if (queued) {
        if (!first_of(queued->link.next, number))
            store_relaxed(&thread->pending, thread->pending & ~SIGNAL_BIT(number));
        list_remove(&thread->queue, &queued->link);
    }
    lock_release(&thread->task.lock);
    if (!queued)
        return false;
    *signal = queued->signal;
    slab_give(&slab, queued);
    fetch_sub(&queued_count, 1);
    return true;
}

void queue_discard(struct thread *thread, sigmask set)
{
    struct signal signal;
    while (queue_take(thread, set, &signal)) {
    }
}

void queue_discard_everywhere(int number)
{
    if (load_relaxed(&queued_count))
        for_each_task (task)
            queue_discard(thread_of(task), SIGNAL_BIT(number));
}

NOINLINE struct loan queue_lend(struct thread *self)
{
    struct loan loan = {0};
    struct signal signal;
    sigmask blocked = self->mask & shim_carrier_self()->kernel_mask;
    for (; queue_take(self, blocked, &signal); loan.count++) {
        loan.signals |= SIGNAL_BIT(signal.number);
        kernel_put_back(&signal, true);
    }
    return loan;
}

static void keep(struct thread *self, const struct signal *signal)
{
    if (!(self->mask & SIGNAL_BIT(signal->number)) && action_ignores(signal->number))
        return;
    queue_add_own(self, signal);
    if (!(self->mask & SIGNAL_BIT(signal->number)))
        fetch_or(&self->task.attention, ATTEND_SIGNAL);
}

NOINLINE void queue_reclaim(struct thread *self, struct loan loan)
{
    struct signal signal;
    for (; loan.count && kernel_take(loan.signals, &signal); loan.count--)
        keep(self, &signal);
}

NOINLINE void queue_collect_write_signals(struct thread *self)
{
    struct signal signal;
    if (kernel_take((SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ)) & ~self->direct, &signal))
        keep(self, &signal);
}
