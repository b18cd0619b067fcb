#include "shim/signal/signal.h"

#include "shim/user.h"

#define FLAG_EXPOSE_TAG_BITS 0x800UL
#define KEPT_FLAGS                                                                                           \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER |                       \
     (unsigned long)SA_RESETHAND | FLAG_EXPOSE_TAG_BITS | SIGNAL_FLAG_RESTORER)
#define IGNORED_BY_DEFAULT                                                                                   \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

struct lock signal_lock;

/* Changed under signal_lock. A handler alone may be read without it. */
static struct action actions[LAST_SIGNAL + 1];

static long kernel_action(int number, const struct action *action, struct action *before)
{
    return sys(rt_sigaction, number, action, before, sizeof(sigmask));
}

bool action_has_handler(int number)
{
    return load_relaxed(&actions[number].handler) > (uintptr_t)SIG_IGN;
}

bool action_ignores(int number)
{
    uintptr_t handler = load_relaxed(&actions[number].handler);
    return handler == (uintptr_t)SIG_IGN ||
           (handler == (uintptr_t)SIG_DFL && SIGNAL_BIT(number) & IGNORED_BY_DEFAULT);
}

static bool is_caught(int number)
{
    return action_has_handler(number) || SIGNAL_BIT(number) & ALWAYS_CAUGHT;
}

/* The catcher may fault while it writes a frame, so it leaves faults open. */
static void install(int number)
{
    struct action catcher = {
        .handler = (uintptr_t)signal_catch,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SIGNAL_FLAG_RESTORER |
                 (SIGNAL_BIT(number) & FAULTS ? SA_NODEFER : 0) |
                 (actions[number].flags & (SA_NOCLDSTOP | SA_NOCLDWAIT)),
        .restorer = (uintptr_t)kernel_restorer,
        .mask = ~FAULTS,
    };
    kernel_action(number, is_caught(number) ? &catcher : &actions[number], NULL);
}

void actions_adopt(void)
{
    signal_lock = (struct lock){0};
    for_each_signal (number, ALL_SIGNALS) {
        kernel_action((int)number, NULL, &actions[number]);
        if (is_caught((int)number))
            install((int)number);
    }
}

void actions_restore(bool only_ignored, bool keeps_traps)
{
    for_each_signal (number, ALL_SIGNALS)
        if (is_caught((int)number) && (!only_ignored || action_ignores((int)number)))
            kernel_action((int)number, &actions[number], NULL);
    if (keeps_traps)
        install(SIGILL);
}

void actions_prepare_exec(bool undo)
{
    for_each_signal (number, FAULTS) {
        if (!action_ignores((int)number))
            continue;
        if (undo)
            install((int)number);
        else
            kernel_action((int)number, &actions[number], NULL);
    }
}

static void reset(int number)
{
    store_relaxed(&actions[number].handler, (uintptr_t)SIG_DFL);
    install(number);
}

void action_reset(int number)
{
    lock_acquire(&signal_lock);
    reset(number);
    lock_release(&signal_lock);
}

struct action action_take(int number)
{
    lock_acquire(&signal_lock);
    struct action action = actions[number];
    if (action_has_handler(number) && action.flags & SA_RESETHAND)
        reset(number);
    lock_release(&signal_lock);
    return action;
}

/* The signal is left pending and blocked on this kernel thread. */
void action_arm_default(const struct signal *signal)
{
    sigmask bit = SIGNAL_BIT(signal->number);
    sys(rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
    if (bit & ALWAYS_CAUGHT)
        kernel_action(signal->number, &(struct action){0}, NULL);
    kernel_put_back(signal, true);
}

void action_do_default(const struct signal *signal)
{
    sigmask before = kernel_set_mask(ALL_SIGNALS);
    action_arm_default(signal);
    kernel_set_mask(~SIGNAL_BIT(signal->number));
    kernel_set_mask(before);
}

void action_run_in_place(int number, siginfo_t *info, void *context)
{
    if (action_has_handler(number))
        ((void (*)(int, siginfo_t *, void *))actions[number].handler)(number, info, context);
    else if (!action_ignores(number))
        sys(kill, raw_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0),
            SIGKILL); /* the default action cannot be had without changing it for both */
}

long on_rt_sigaction(struct call *call)
{
    int number = (int)call->arg[0];
    struct action action;
    if (call->arg[3] != sizeof(sigmask))
        return -EINVAL;
    if (call->arg[1] && !user_read(&action, call->arg[1]))
        return -EFAULT;
    if (number < 1 || number > LAST_SIGNAL || (call->arg[1] && SIGNAL_BIT(number) & UNBLOCKABLE))
        return -EINVAL;
    if (call->arg[1]) { /* what was sent under the old action meets the old action */
        router_catch_up();
        if (signal_interrupts(call->self))
            return RESTART_ALWAYS;
    }
    lock_acquire(&signal_lock);
    struct action before = actions[number];
    if (call->arg[1]) {
        action.flags &= KEPT_FLAGS;
        action.mask &= ~UNBLOCKABLE;
        actions[number] = action;
        install(number);
    }
    lock_release(&signal_lock);
    if (call->arg[1] && action_ignores(number)) {
        queue_discard_everywhere(number);
        router_discard(number);
    }
    return call->arg[2] && !user_write(call->arg[2], &before) ? -EFAULT : 0;
}
