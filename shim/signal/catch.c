/* The one handler that the kernel knows. It runs on the carrier's signal stack. If it has interrupted the
 * shim it takes no lock, and only leaves word for the way out. */
#include "shim/signal/signal.h"

#include "shim/patch/patch.h"
#include "shim/thread/filter.h"

#include <linux/audit.h>
#include <linux/prctl.h>

enum { CODE_USER_DISPATCH = 2 };

/* An ordinary signal, for when the user's limit on queued signals refuses the usual one. */
enum { SIGKICK_SPARE = SIGFPE };

static void set_signal_stack(void)
{
    stack_t stack = {.ss_sp = carrier_signal_stack(carrier_self()), .ss_size = CARRIER_STACK_BYTES};
    sys(sigaltstack, &stack, NULL);
}

void signal_prepare_restricted_carrier(const struct thread *self)
{
    if (filter_allows(self->filter, SYS_sigaltstack, NULL, 0))
        set_signal_stack();
    if (state.has_net && filter_allows(self->filter, SYS_prctl, NULL, 0))
        net_set(true);
}

void signal_prepare_carrier(struct carrier *carrier)
{
    struct shim_carrier *own = (struct shim_carrier *)carrier;
    if (!carrier->restricted)
        set_signal_stack();
    if (state.has_net && !carrier->restricted)
        net_set(true);
    own->inbox_full = false;
    store_ordered(&own->kick_sent, false);
    kernel_set_mask(own->kernel_mask = ROUTED);
}

bool net_set(bool on)
{
    if (!on)
        return sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF) == 0;
    return sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, __ehdr_start,
               _etext - __ehdr_start) == 0;
}

void signal_kick(struct carrier *carrier)
{
    struct shim_carrier *target = (struct shim_carrier *)carrier;
    if (exchange(&target->kick_sent, true))
        return;
    int tid = load_relaxed(&carrier->tid);
    if (sys(tgkill, state.pid, tid, SIGKICK) == -EAGAIN)
        sys(tgkill, state.pid, tid, SIGKICK_SPARE);
}

static bool is_kick(const struct shim_carrier *carrier, const struct signal *signal)
{
    if (signal->number == SIGKICK)
        return signal->code == SI_TKILL && signal->sender.pid == state.pid;
    return signal->number == SIGKICK_SPARE && signal->code <= 0 && load_relaxed(&carrier->kick_sent);
}

static void take_kick(struct shim_carrier *carrier, const struct kernel_context *context)
{
    if (unlikely(!sigframe_is_known()))
        sigframe_learn(context);
    store_ordered(&carrier->kick_sent, false);
    store_relaxed(&carrier->kicked, 1);
    long *errand = load_acquire(&carrier->errand);
    if (errand) {
        errand[0] = call_raw(errand[0], errand + 1);
        store_release(&carrier->errand, NULL);
    }
}

/* The inbox holds one signal, so the carrier stays closed to more until it has been emptied. */
static void put_in_inbox(struct shim_carrier *carrier, const struct signal *signal,
                         struct kernel_context *context)
{
    struct task *task = carrier->carrier.task;
    context->mask = carrier->kernel_mask = ROUTED;
    if (!task || carrier->inbox_full) {
        kernel_put_back(signal, task);
        return;
    }
    carrier->inbox = *signal;
    store_release(&carrier->inbox_full, true);
    fetch_or(&task->attention, ATTEND_SIGNAL);
    uint32_t sleeping =
        PARK_SLEEPING; /* a bound task may be about to sleep, or the kernel to restart its sleep */
    if (!compare_swap(&task->park, &sleeping, PARK_NOTIFIED) && task->home)
        store_ordered(&task->park, PARK_NOTIFIED);
}

static void take_trap(struct carrier *carrier, struct frame *frame, const siginfo_t *info)
{
    long arg[6];
    frame_arguments(frame, arg);
    if (info->si_signo == SIGSYS && info->si_arch != AUDIT_ARCH_X86_64)
        frame_call_legacy(frame);
    else if (carrier->inside) /* the vDSO, on the shim's behalf */
        frame_set_result(frame, call_raw(frame_call_number(frame), arg));
    else
        call_divert_trapped(frame);
}

/* Returns whether the program's handler is to run. */
static bool take_fault(struct shim_carrier *carrier, const struct signal *signal,
                       struct kernel_context *context)
{
    struct thread *self = thread_of(carrier->carrier.task);
    if (!self || !action_has_handler(signal->number) || self->mask & SIGNAL_BIT(signal->number)) {
        action_arm_default(signal); /* it strikes when this returns, so a core shows the place */
        return false;
    }
    if (carrier->carrier.inside &&
        signal->number == SIGSYS) { /* a filter has trapped a call made for the task */
        struct signal trapped = *signal;
        trapped.address = self->frame->rip;
        put_in_inbox(carrier, &trapped, context);
        return false;
    }
    if (carrier->carrier.inside) { /* the stack has overflowed under a call, which will start again */
        context->frame = *self->frame;
        frame_complete(&context->frame);
        frame_restart(&context->frame);
        carrier_unpin(&carrier->carrier);
    } else {
        frame_rewind_entry(&context->frame);
    }
    carrier->carrier.inside = true;
    signal_force(self, signal);
    return true;
}

static void deliver(struct shim_carrier *carrier, struct kernel_context *context)
{
    struct thread *self = thread_of(carrier->carrier.task);
    stack_t own_stack = context->stack;
    carrier->carrier.inside = true;
    bool inside = signal_deliver(self, context);
    context->stack = own_stack;
    context->mask = carrier->kernel_mask =
        self->task.home == &carrier->carrier ? mask_for_carrier(self) : ROUTED;
    carrier->carrier.inside = inside;
}

static bool is_on_signal_stack(const struct carrier *carrier, const struct frame *frame)
{
    return frame->rsp - (uintptr_t)carrier_signal_stack(carrier) <= CARRIER_STACK_BYTES;
}

/* In another process that shares this one's memory, such as a child of vfork. A trap goes where a jump would.
 */
static void catch_elsewhere(int number, siginfo_t *info, struct kernel_context *context)
{
    if (number == SIGILL && patch_is_trap(context->frame.rip))
        frame_enter_shim(&context->frame);
    else
        action_run_in_place(number, info, context);
}

void signal_catch(int number, siginfo_t *info, void *context_pointer)
{
    struct kernel_context *context = context_pointer;
    const struct signal *signal = (const struct signal *)info;
    struct shim_carrier *carrier = shim_carrier_self();
    struct frame *frame = &context->frame;
    if (unlikely(!carrier->carrier.tid)) {
        catch_elsewhere(number, info, context);
        return;
    }
    store_relaxed(&carrier->caught, carrier->caught + 1);
    if (SIGNAL_BIT(number) & FAULTS && signal->code > 0) {
        bool is_trap = number == SIGILL && patch_is_trap(frame->rip);
        frame->rip += is_trap ? SYSCALL_BYTES : 0;
        if (is_trap || (number == SIGSYS && signal->code == CODE_USER_DISPATCH))
            take_trap(&carrier->carrier, frame, info);
        else if (!frame_recover(frame) && take_fault(carrier, signal, context))
            deliver(carrier, context);
        return;
    }
    if (is_kick(carrier, signal)) {
        take_kick(carrier, context);
    } else if (SIGNAL_BIT(number) & ALWAYS_CAUGHT && !carrier->carrier.restricted) {
        router_hold(signal);
        router_kick();
    } else {
        put_in_inbox(carrier, signal, context);
    }
    if (!frame_settle(frame, carrier->carrier.inside) && !is_on_signal_stack(&carrier->carrier, frame) &&
        load_ordered(&carrier->carrier.task->attention))
        deliver(carrier, context);
}
