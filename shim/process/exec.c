/* exec. The kernel thread that makes the call stands in for the task, with its mask and its pending signals.
 */
#include "shim/signal/signal.h"
#include "shim/thread/bind.h"

static long replace_program(struct call *call)
{
    struct thread *self = call->self;
    struct shim_carrier *carrier = shim_carrier_self();
    /* A kick that came late would be left pending for the new program. Nobody sends one while this is set. */
    for (unsigned turns = 0; exchange(&carrier->kick_sent, true);)
        back_off(&turns);
    actions_prepare_exec(false);
    kernel_set_mask(carrier->kernel_mask = ALL_SIGNALS);
    struct loan loan = queue_lend(self);
    kernel_set_mask(carrier->kernel_mask = self->mask);
    long result = call_once(call);
    kernel_set_mask(carrier->kernel_mask = ALL_SIGNALS);
    queue_reclaim(self, loan);
    kernel_set_mask(carrier->kernel_mask = ROUTED);
    actions_prepare_exec(true);
    store_ordered(&carrier->kick_sent, false);
    mask_sync_carrier(self);
    return was_cut_short(call, result) ? RESTART_ALWAYS : result;
}

long on_exec(struct call *call)
{
    struct thread *self = call->self;
    bool visits = thread_is_main(self) && !self->task.bound_reason;
    if (visits)
        thread_visit_first(self);
    long result = signal_interrupts(self) ? RESTART_ALWAYS : replace_program(call);
    if (visits)
        thread_end_visit(self);
    return result;
}
