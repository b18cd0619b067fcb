/* From a pending signal to its handler, and back. */
#include "shim/signal/signal.h"

#include "shim/patch/patch.h"
#include "shim/user.h"

enum { SIGNAL_NEWS = ATTEND_SIGNAL | ATTEND_SHARED };

static void empty_inbox(struct thread *self)
{
    struct shim_carrier *carrier = shim_carrier_self();
    if (likely(!carrier->inbox_full))
        return;
    queue_add_own(self, &carrier->inbox);
    store_release(&carrier->inbox_full, false);
}

bool signal_claim(struct thread *self)
{
    if (self->has_claim)
        return true;
    if (!(load_relaxed(&self->task.attention) & SIGNAL_NEWS))
        return false;
    uint32_t news = fetch_and(&self->task.attention, ~(uint32_t)SIGNAL_NEWS) & SIGNAL_NEWS;
    bool shared = news & ATTEND_SHARED;
    empty_inbox(self);
    struct claim *claim = &self->claim;
    sigmask open = ~self->mask & ~self->awaited;
    while (queue_take(self, open, &claim->signal) || (shared && router_take(open, &claim->signal))) {
        claim->action = action_take(claim->signal.number);
        if (claim->action.handler > (uintptr_t)SIG_IGN) {
            fetch_or(&self->task.attention, news); /* there may be more, and this one is not delivered yet */
            return self->has_claim = true;
        }
        if (!action_ignores(claim->signal.number))
            action_do_default(&claim->signal);
    }
    if (shared)
        router_refresh(true);
    return false;
}

NOINLINE bool signal_interrupts(struct thread *self)
{
    if (likely(!load_relaxed(&self->task.attention)))
        return false;
    empty_inbox(self);
    task_attend(&self->task);
    bool claimed = signal_claim(self);
    if (!claimed)
        mask_sync_carrier(self);
    return claimed;
}

/* A wait that a blocked signal could satisfy ends too, and its caller looks again. */
bool signal_ends_wait(struct task *task)
{
    uint8_t kind = task->wait_kind;
    return signal_interrupts(thread_of(task)) || kind == WAIT_SIGNAL ||
           (load_relaxed(&thread_of(task)->pending) && (kind == WAIT_READ || kind == WAIT_POLL));
}

static bool push_frame(struct thread *self, struct kernel_context *context, const struct claim *claim)
{
    uintptr_t top = context->frame.rsp - RED_ZONE, base = (uintptr_t)self->altstack.ss_sp;
    bool nested = altstack_holds(self, context->frame.rsp);
    bool entering = claim->action.flags & SA_ONSTACK && self->altstack.ss_size && !altstack_holds(self, top);
    context->stack = self->altstack;
    context->frame.rip = patch_origin_of(context->frame.rip);
    return sigframe_push(context, entering ? base + self->altstack.ss_size : top,
                         nested || entering ? base : 0, claim);
}

void signal_unclaim(struct thread *self)
{
    queue_add_own(self, &self->claim.signal);
    self->has_claim = false;
}

void signal_force(struct thread *self, const struct signal *signal)
{
    if (self->has_claim)
        signal_unclaim(self);
    self->claim = (struct claim){*signal, action_take(signal->number)};
    self->has_claim =
        self->claim.action.handler > (uintptr_t)SIG_IGN && !(self->mask & SIGNAL_BIT(signal->number));
    if (self->has_claim)
        fetch_or(&self->task.attention, ATTEND_SIGNAL);
    else
        action_do_default(signal);
}

static void force_segmentation_fault(struct thread *self, bool fatal)
{
    if (fatal)
        action_reset(SIGSEGV);
    signal_force(self, &(struct signal){.number = SIGSEGV, .code = SI_KERNEL});
}

static void start_handler(struct thread *self, struct kernel_context *context)
{
    const struct claim *claim = &self->claim;
    self->has_claim = false;
    context->mask = self->has_saved_mask ? self->saved_mask : self->mask;
    if (!(claim->action.flags & SIGNAL_FLAG_RESTORER) || !push_frame(self, context, claim)) {
        force_segmentation_fault(self, claim->signal.number == SIGSEGV);
        return;
    }
    self->has_saved_mask = false;
    self->is_told_to_set_ids |= claim->signal.number == SIGSETXID;
    if (self->altstack.ss_flags & SS_AUTODISARM)
        self->altstack = (stack_t){.ss_flags = SS_DISABLE};
    mask_set(self,
             self->mask | claim->action.mask |
                 (claim->action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(claim->signal.number)),
             false);
}

static _Noreturn void return_through(struct thread *self, const struct kernel_context *context)
{
    struct frame *leaving = &shim_carrier_self()->leaving;
    struct {
        stack_t stack;
        struct vector_state *vectors;
        sigmask mask;
    } saved;
    if (!user_read(&saved.stack, &context->stack) || !user_read(&saved.vectors, &context->vectors) ||
        !user_read(&saved.mask, &context->mask) || !user_read(leaving, &context->frame)) {
        *leaving = *self->frame;
        frame_complete(leaving);
        force_segmentation_fault(self, false);
        leave_shim(leaving);
    }
    mask_set(self, saved.mask, false);
    mask_sync_carrier(self);
    altstack_set(self, saved.stack, leaving->rsp);
    leaving->rip = patch_resume_point(leaving->rip);
    if (saved.vectors)
        vectors_load(saved.vectors);
    leave_shim(leaving);
}

long on_rt_sigreturn(struct call *call)
{
    return_through(call->self, (const struct kernel_context *)call->frame->rsp);
}

/* Runs like a handler, so that a task that makes no call can switch with all of its state on its own stack.
 */
static _Noreturn void attend(int number, siginfo_t *info, struct kernel_context *context)
{
    (void)number, (void)info;
    struct thread *self = thread_self();
    self->frame = &context->frame;
    empty_inbox(self);
    task_attend(&self->task);
    return_through(self, context);
}

bool signal_deliver(struct thread *self, struct kernel_context *context)
{
    while (signal_claim(self))
        start_handler(self, context);
    if (likely(!(load_relaxed(&self->task.attention) & (ATTEND_MOVE | ATTEND_YIELD))))
        return false;
    context->mask = self->mask;
    if (push_frame(self, context, &(struct claim){.action.handler = (uintptr_t)attend}))
        return true;
    force_segmentation_fault(self, false);
    return signal_deliver(self, context);
}

/* On the carrier's signal stack, which leaves all of the task's own stack for frames. */
static _Noreturn void deliver_leaving(void)
{
    struct thread *self = thread_self();
    struct frame *leaving = &shim_carrier_self()->leaving;
    bool inside = false;
    if (signal_claim(self) || load_relaxed(&self->task.attention)) {
        struct kernel_context context;
        sigframe_blank(&context, vectors_save(__builtin_alloca(vectors_room())));
        context.frame = *leaving;
        inside = signal_deliver(self, &context);
        *leaving = context.frame;
        vectors_load(context.vectors);
    }
    mask_sync_carrier(self);
    if (inside)
        frame_resume(leaving);
    leave_shim(leaving);
}

_Noreturn void signal_leave(void)
{
    call_on_stack(deliver_leaving, carrier_signal_stack(carrier_self()) + CARRIER_STACK_BYTES);
}
