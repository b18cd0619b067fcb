/* The router. Each signal is either watched by its signalfd, or known to be pending; and for each known one,
 * either a task has been told to take it, or no task accepts it. Whoever opens its mask looks at
 * `router_known`, and whoever has been told refreshes afterwards, whether it took the signal or not. */
#include "shim/signal/signal.h"

#include "shim/io/hidden.h"

#include <poll.h>
#include <sys/signalfd.h>

/* Natively these go to the thread that is using the CPU. */
#define PROFILING (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGXCPU))

sigmask router_known OWN_LINE;

static struct {
    int fd;
    struct carrier *carrier;
    sigmask unwanted; /* no task accepted these at the last look */
    sigmask untaken;  /* no task has taken one of these since the last look */
    sigmask suspect;  /* a task could not take these, so they are pending for the first kernel thread alone */
    int last_taker, last_forker;
    bool is_replaced, awaits_replacement;
    sigmask held;
    struct signal held_signals[SIGKICK + 1];
} router OWN_LINE;

static void watch_all_but(sigmask known)
{
    sigmask watched = ROUTED & ~known;
    sys(signalfd4, router.fd, &watched, sizeof watched, 0);
}

static void renumber(int from, int to)
{
    (void)from;
    lock_acquire(&signal_lock);
    router.fd = to;
    lock_release(&signal_lock);
    router_kick();
}

long router_init(void)
{
    sigmask watched = ROUTED;
    router_known = 0;
    router = (typeof(router)){0};
    router.fd =
        hidden_adopt(sys(signalfd4, -1, &watched, sizeof watched, SFD_CLOEXEC | SFD_NONBLOCK), renumber);
    return LESSER(router.fd, 0);
}

void router_begin(void)
{
    store_ordered(&router.carrier, carrier_self());
}

void router_kick(void)
{
    signal_kick(load_relaxed(&router.carrier));
}

void router_hold(const struct signal *signal)
{
    sigmask bit = SIGNAL_BIT(signal->number);
    if (load_acquire(&router.held) & bit)
        return;
    router.held_signals[signal->number] = *signal;
    fetch_or(&router.held, bit);
}

static bool take_held(sigmask set, struct signal *signal)
{
    if (!(load_acquire(&router.held) & set))
        return false;
    lock_acquire(&signal_lock);
    int number = __builtin_ffsll((long long)(load_acquire(&router.held) & set));
    if (number) {
        *signal = router.held_signals[number];
        fetch_and(&router.held, ~SIGNAL_BIT(number));
    }
    lock_release(&signal_lock);
    return number;
}

void router_release(void)
{
    struct signal signal;
    while (take_held(ALL_SIGNALS, &signal))
        kernel_put_back(&signal, false);
}

sigmask router_pending(void)
{
    return (kernel_pending() & ROUTED) | load_acquire(&router.held);
}

static bool take_routed(sigmask set, struct signal *signal)
{
    bool took = kernel_take(set & ROUTED, signal);
    if (took)
        fetch_and(&router.untaken, ~SIGNAL_BIT(signal->number));
    return took;
}

/* A wrong suspicion would have a signal taken and put back, behind later ones. So it tries again under the
 * lock, where no new look can come between. */
bool router_take(sigmask set, struct signal *signal)
{
    if (take_held(set, signal) || take_routed(set, signal))
        return true;
    if (!(load_ordered(&router_known) & load_ordered(&router.untaken) & set & ROUTED))
        return false;
    lock_acquire(&signal_lock);
    bool took = take_routed(set, signal);
    sigmask missing = took ? 0 : router_known & load_ordered(&router.untaken) & set & ROUTED;
    lock_release(&signal_lock);
    if (missing && (fetch_or(&router.suspect, missing) & missing) != missing)
        router_kick();
    return took;
}

void router_discard(int number)
{
    struct signal signal;
    take_held(SIGNAL_BIT(number), &signal);
    if (load_ordered(&router_known) & SIGNAL_BIT(number))
        router_refresh(false);
}

static bool accepts(struct thread *thread, int number)
{
    return (~load_ordered(&thread->mask) | load_ordered(&thread->awaited)) & SIGNAL_BIT(number);
}

/* Opening the signal for a moment lets the kernel ignore it, or stop or end the process. */
static void let_kernel_act(int number)
{
    sigmask before = kernel_set_mask(~SIGNAL_BIT(number));
    kernel_set_mask(before);
}

enum outcome { REFUSED, TOLD, DISPOSED_OF };

/* The task's lock keeps it from exiting unaware of the offer. */
static enum outcome offer(struct task *task, int number)
{
    struct thread *thread = thread_of(task);
    if (!task || !accepts(thread, number))
        return REFUSED;
    sigmask bit = SIGNAL_BIT(number);
    if (bit & ROUTED & ~load_ordered(&thread->mask) & ~load_ordered(&thread->awaited) &&
        !action_has_handler(number)) {
        if (!load_relaxed(&task->tid))
            return REFUSED;
        let_kernel_act(number);
        return DISPOSED_OF;
    }
    lock_acquire(&task->lock);
    bool alive = task->tid;
    if (alive)
        task_interrupt(task, ATTEND_SHARED);
    lock_release(&task->lock);
    return alive ? TOLD : REFUSED;
}

void router_note_fork(const struct thread *parent)
{
    store_relaxed(&router.last_forker, parent->task.tid);
}

static bool is_waiting_parent(struct task *task)
{
    return task && thread_of(task)->forked_on &&
           (task == task_self() || (load_relaxed(&task->wait_kind) == WAIT_CALL &&
                                    (task->wait_object == SYS_wait4 || task->wait_object == SYS_waitid)));
}

/* Natively SIGCHLD goes to the thread that started the child, which a pending signal does not name. */
static struct task *likely_parent(void)
{
    for_each_carrier (carrier) {
        struct task *task = load_relaxed(&carrier->task);
        if (is_waiting_parent(task))
            return task;
    }
    return task_find(load_relaxed(&router.last_forker));
}

static enum outcome route(int number)
{
    enum outcome outcome =
        number == SIGCHLD && action_has_handler(number) ? offer(likely_parent(), number) : REFUSED;
    if (SIGNAL_BIT(number) & PROFILING)
        for_each_carrier (carrier) {
            struct task *task = load_relaxed(&carrier->task);
            if (!outcome && task && task_state_of(task) == TASK_RUNNING)
                outcome = offer(task, number);
        }
    struct task *favourites[] = {task_find(task_table.first_tid), task_self(), task_find(router.last_taker)};
    for (size_t i = 0; i < COUNT_OF(favourites) && !outcome; i++)
        outcome = offer(favourites[i], number);
    for (struct task *task = NULL; !outcome && (task = task_after(task));) {
        outcome = offer(task, number);
        router.last_taker = task->tid;
    }
    return outcome;
}

void router_refresh(bool reconsider)
{
    if (carrier_self()->restricted) {
        if (!load_relaxed(&runtime.stopping))
            router_kick();
        return;
    }
    lock_acquire(&signal_lock);
    store_ordered(&router.untaken, ALL_SIGNALS);
    sigmask before = router_known, pending = router_pending();
    store_ordered(&router_known, pending);
    router.unwanted &= reconsider ? 0 : pending;
    for_each_signal (number, pending & ~router.unwanted) {
        enum outcome outcome = route((int)number);
        if (outcome == REFUSED)
            router.unwanted |= SIGNAL_BIT(number);
        if (outcome == DISPOSED_OF)
            fetch_and(&router_known, ~SIGNAL_BIT(number));
    }
    if (router_known != before)
        watch_all_but(router_known);
    lock_release(&signal_lock);
}

NOINLINE void router_catch_up(void)
{
    if (!carrier_self()->restricted && router_pending() & ~load_relaxed(&router.unwanted))
        router_refresh(false);
}

/* Another process may have sent a signal to the main thread, which to the kernel is this one. */
static void pass_to_main(sigmask suspect)
{
    struct signal signal;
    for_each_signal (number, suspect) {
        if (!kernel_take(SIGNAL_BIT(number), &signal))
            continue;
        struct thread *main = thread_of(task_find_locked(task_table.first_tid));
        if (main && (signal.code == SI_TKILL || accepts(main, signal.number)))
            queue_send(main, &signal);
        else
            kernel_put_back(&signal, false);
        if (main)
            lock_release(&main->task.lock);
    }
}

void router_idle(void)
{
    struct shim_carrier *carrier = shim_carrier_self();
    struct pollfd watch = {.fd = load_relaxed(&router.fd), .events = POLLIN};
    bool routing = load_relaxed(&router.carrier) == &carrier->carrier;
    if (carrier->kernel_mask != ROUTED)
        kernel_set_mask(carrier->kernel_mask = ROUTED);
    interruptible_syscall(SYS_poll, (long[6]){(long)&watch, routing, -1}, &carrier->kicked);
    store_ordered(&carrier->kicked, 0);
    if (!routing)
        return;
    sigmask suspect = exchange(&router.suspect, 0);
    if (carrier->carrier.role == CARRIER_FIRST)
        pass_to_main(suspect);
    router_refresh(false);
}

static void serve(void)
{
    router_begin();
    router_refresh(true);
    while (!load_ordered(&runtime.stopping))
        router_idle();
}

void router_replace(void)
{
    struct carrier *started;
    if (load_relaxed(&runtime.stopping) || exchange(&router.is_replaced, true))
        return;
    bool has_failed = carrier_start(CARRIER_SERVICE, serve, &started);
    store_ordered(&router.awaits_replacement, has_failed);
    store_ordered(&router.is_replaced, !has_failed);
    if (has_failed)
        runtime_request_tidying();
}

bool router_stand_in(void)
{
    if (!load_ordered(&router.awaits_replacement))
        return false;
    router_replace();
    router_refresh(false);
    return true;
}
