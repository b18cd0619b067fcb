/* Taking signals over from the kernel when the runtime starts, and handing them back. */
#include "shim/signal/signal.h"

#include "shim/host.h"

/* Only /proc tells the signals for this thread from those for the process. */
static void adopt_pending(struct thread *main)
{
    struct signal signal;
    for (sigmask own;
         kernel_pending() && (own = host_status_field("SigPnd", 16, 0)) && kernel_take(own, &signal);)
        queue_add(main, &signal);
}

bool signals_adopt(struct thread *main, sigmask mask)
{
    queue_init();
    router_begin();
    main->mask = mask;
    sys(sigaltstack, NULL, &main->altstack);
    adopt_pending(main);
    actions_adopt();
    signal_prepare_carrier(carrier_self());
    signal_kick(carrier_self()); /* shows what this kernel's signal frames look like */
    fetch_or(&main->task.attention, main->pending & ~mask ? ATTEND_SIGNAL : 0);
    return sigframe_is_known();
}

void signals_release(struct thread *main)
{
    struct signal signal;
    while (kernel_take(SIGNAL_BIT(SIGKICK), &signal)) {
    }
    if (main->has_claim)
        kernel_put_back(&main->claim.signal, true);
    if (shim_carrier_self()->inbox_full)
        kernel_put_back(&shim_carrier_self()->inbox, true);
    while (queue_take(main, ALL_SIGNALS, &signal))
        kernel_put_back(&signal, true);
    router_release();
}

struct signal_setting signal_setting_of(const struct thread *thread)
{
    return (struct signal_setting){thread->mask, thread->altstack};
}

void signal_setting_apply(const struct signal_setting *setting)
{
    sys(sigaltstack, setting->altstack.ss_size ? &setting->altstack : &(stack_t){.ss_flags = SS_DISABLE},
        NULL);
    kernel_set_mask(setting->mask);
}
