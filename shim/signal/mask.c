/* Masks and alternate stacks. */
#include "shim/signal/signal.h"

#include "shim/user.h"

enum { LEAST_ALTSTACK = 2048 };

sigmask mask_for_carrier(const struct thread *thread)
{
    return ROUTED & (thread->mask | ~load_relaxed(&thread->direct));
}

NOINLINE void mask_sync_carrier(struct thread *self)
{
    struct shim_carrier *carrier = shim_carrier_self();
    bool is_home = self->task.home == &carrier->carrier;
    sigmask wanted = is_home ? mask_for_carrier(self) : ROUTED;
    /* The catcher closes the mask again when it fills the inbox, so the record comes first. */
    if (unlikely(carrier->kernel_mask != wanted) && !carrier->inbox_full)
        kernel_set_mask(carrier->kernel_mask = wanted);
    if (unlikely(is_home && load_acquire(&self->must_confine)))
        store_release(&carrier->carrier.restricted, true);
}

/* A sender makes its signal pending and then reads the mask; this stores the mask and then reads what is
 * pending. */
void mask_set(struct thread *self, sigmask mask, bool ask_kernel)
{
    mask &= ~UNBLOCKABLE;
    sigmask opened = self->mask & ~mask;
    if (!opened) {
        store_relaxed(&self->mask, mask);
        return;
    }
    store_ordered(&self->mask, mask);
    if (unlikely(load_ordered(&self->pending) & opened))
        fetch_or(&self->task.attention, ATTEND_SIGNAL);
    if (unlikely(load_ordered(&router_known) & opened) ||
        (ask_kernel && opened & ROUTED & ~self->direct && kernel_pending() & opened))
        fetch_or(&self->task.attention, ATTEND_SHARED);
}

long on_rt_sigprocmask(struct call *call)
{
    struct thread *self = call->self;
    sigmask before = self->mask, given;
    if (call->arg[3] != sizeof given)
        return -EINVAL;
    if (call->arg[1]) {
        int how = (int)call->arg[0];
        if (!user_read(&given, call->arg[1]))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        /* Only glibc blocks its own signals, for a few instructions in which the thread can learn of no
         * sender. So the router's knowledge is enough then, and creating a thread needs no system call. */
        bool by_libc = before & SIGNAL_BIT(SIGCANCEL);
        mask_set(self,
                 how == SIG_BLOCK     ? before | given
                 : how == SIG_UNBLOCK ? before & ~given
                                      : given,
                 !by_libc);
        if (unlikely(self->direct))
            mask_sync_carrier(self);
    }
    return call->arg[2] && !user_write(call->arg[2], &before) ? -EFAULT : 0;
}

NOINLINE long mask_swap_in(struct thread *self, long address, size_t size)
{
    sigmask mask;
    if (!address)
        return 0;
    if (size != sizeof mask)
        return -EINVAL;
    if (!user_read(&mask, address))
        return -EFAULT;
    self->saved_mask = self->mask;
    self->has_saved_mask = true;
    mask_set(self, mask, true);
    return 0;
}

long mask_swap_in_pair(struct thread *self, long *argument)
{
    long pair[2] = {0};
    if (*argument && !user_read(&pair, *argument))
        return -EFAULT;
    *argument = 0;
    return mask_swap_in(self, pair[0], pair[1]);
}

long mask_swap_out(struct thread *self, long result)
{
    if (unlikely(self->has_saved_mask && self->has_claim) && result > 0 &&
        self->saved_mask & SIGNAL_BIT(self->claim.signal.number))
        signal_unclaim(self);
    if (self->has_saved_mask && !self->has_claim) {
        self->has_saved_mask = false;
        mask_set(self, self->saved_mask, false);
        mask_sync_carrier(self);
    }
    return result;
}

long call_with_job_control(struct call *call)
{
    enum { TERMINAL_STOPS = SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) };
    struct thread *self = call->self;
    for (;;) {
        struct shim_carrier *carrier = shim_carrier_self();
        sigmask mask = carrier->kernel_mask & (self->mask | ~(sigmask)TERMINAL_STOPS);
        if (mask != carrier->kernel_mask && !carrier->inbox_full)
            kernel_set_mask(carrier->kernel_mask = mask);
        long result = call_once(call);
        mask_sync_carrier(self);
        if (!was_cut_short(call, result) || signal_interrupts(self))
            return result;
    }
}

long on_rt_sigpending(struct call *call)
{
    struct thread *self = call->self;
    if ((size_t)call->arg[1] > sizeof(sigmask))
        return -EINVAL;
    sigmask pending = (load_ordered(&self->pending) | router_pending()) & self->mask;
    return user_copy((void *)call->arg[0], &pending, call->arg[1]) ? 0 : -EFAULT;
}

bool altstack_holds(const struct thread *thread, uintptr_t sp)
{
    uintptr_t base = (uintptr_t)thread->altstack.ss_sp;
    return !(thread->altstack.ss_flags & SS_AUTODISARM) && sp > base && sp - base <= thread->altstack.ss_size;
}

long altstack_set(struct thread *self, stack_t stack, uintptr_t sp)
{
    unsigned mode = stack.ss_flags & ~SS_AUTODISARM;
    if (altstack_holds(self, sp))
        return -EPERM;
    if (mode != SS_DISABLE && mode != SS_ONSTACK && mode)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < LEAST_ALTSTACK)
        return -ENOMEM;
    self->altstack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack.ss_flags} : stack;
    return 0;
}

long on_sigaltstack(struct call *call)
{
    struct thread *self = call->self;
    uintptr_t sp = call->frame->rsp;
    stack_t given, before = self->altstack;
    before.ss_flags = (int)(before.ss_flags & SS_AUTODISARM) | (!before.ss_size            ? SS_DISABLE
                                                                : altstack_holds(self, sp) ? SS_ONSTACK
                                                                                           : 0);
    if (call->arg[0]) {
        long error = user_read(&given, call->arg[0]) ? altstack_set(self, given, sp) : -EFAULT;
        if (error)
            return error;
    }
    return call->arg[1] && !user_write(call->arg[1], &before) ? -EFAULT : 0;
}
