/* Taking signals over from the kernel when the runtime starts, and handing them back. */
#include "shim/signal/signal.h"

#include "shim/host.h"

/* Putting a real-time signal back would change the order of its queue. */
static void adopt_by_sender(struct thread *main)
{
    struct signal signal;
    for_each_signal (number, kernel_pending() & (SIGNAL_BIT(FIRST_REALTIME_SIGNAL) - 1)) {
        if (!kernel_take(SIGNAL_BIT(number), &signal))
            continue;
        if (signal.code == SI_TKILL)
            queue_add(main, &signal);
        else
            kernel_put_back(&signal, false);
    }
}

/* /proc, where there is one, tells the signals for this thread from those for the process. */
static void adopt_pending(struct thread *main)
{
    struct signal signal;
    sigmask own = 0;
    while (kernel_pending() && (own = host_status_field("SigPnd", 16, ALL_SIGNALS)) != ALL_SIGNALS &&
           kernel_take(own, &signal))
        queue_add(main, &signal);
    if (own == ALL_SIGNALS)
        adopt_by_sender(main);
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
