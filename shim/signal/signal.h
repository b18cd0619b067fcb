/* Signals. Masks and thread-directed signals live in memory. Carriers block everything but faults, so a
 * signal for the process waits in the kernel; the router sees it pending and interrupts a task that accepts
 * it, and that task takes it out. Handlers run only on the way back to the program, on frames made here. */
#pragma once

#include "shim/arch/x86_64/sigframe.h"
#include "shim/call.h"

#define SIGNAL_FLAG_RESTORER 0x04000000UL
#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1U << 31)
#endif

/* What a kernel thread needs in order to stand in for a task. */
struct signal_setting {
    sigmask mask;
    stack_t altstack;
};

static inline sigmask kernel_set_mask(sigmask mask)
{
    sigmask before = 0;
    sys(rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

static inline sigmask kernel_pending(void)
{
    sigmask pending = 0;
    sys(rt_sigpending, &pending, sizeof pending);
    return pending;
}

/* Takes a signal of the set that is pending for this kernel thread or the process. */
bool kernel_take(sigmask set, struct signal *signal);

/* Makes a signal pending again, for this kernel thread alone or for the process. */
void kernel_put_back(const struct signal *signal, bool for_thread);

/* action.c: the program's handlers. */

/* Guards the actions and the routing. Take it before any task's lock. */
extern struct lock signal_lock;

void actions_adopt(void);
/* Gives the kernel the program's own actions again; or, after clone has cleared them, those that ignore.
 * With `keeps_traps`, the catcher stays for the SIGILL of patched text. */
void actions_restore(bool only_ignored, bool keeps_traps);
/* Around an exec, which must inherit the ignoring of signals that the shim always catches. */
void actions_prepare_exec(bool undo);

/* The action for delivering a signal now. It resets a one-shot handler. */
struct action action_take(int number);
bool action_has_handler(int number);
bool action_ignores(int number);
void action_reset(int number);
/* From the catcher, on a kernel thread that is no carrier. */
void action_run_in_place(int number, siginfo_t *info, void *context);

/* Have the kernel stop or end the process: when the kernel's mask next opens, or now. */
void action_arm_default(const struct signal *signal);
void action_do_default(const struct signal *signal);

/* queue.c: signals for one thread. */

void queue_init(void);
/* Call with the task's lock held. Returns 0 or -EAGAIN. */
long queue_add(struct thread *thread, const struct signal *signal);
/* The same, and then has the thread look at it. */
long queue_send(struct thread *thread, const struct signal *signal);
/* The first again, for the caller's own queue. It takes the lock. */
void queue_add_own(struct thread *self, const struct signal *signal);
bool queue_take(struct thread *thread, sigmask set, struct signal *signal);
void queue_discard(struct thread *thread, sigmask set);
void queue_discard_everywhere(int number);

/* Moves the caller's queue to its carrier, so that a signalfd or a new program sees it, and back. */
struct loan {
    sigmask signals;
    unsigned count;
};
struct loan queue_lend(struct thread *self);
void queue_reclaim(struct thread *self, struct loan loan);

/* Takes over the SIGPIPE or SIGXFSZ that a failed write has left on the carrier. */
void queue_collect_write_signals(struct thread *self);

/* route.c: signals for the process. */

/* Opens its fd, and returns 0 or an error. The second makes the calling carrier the router. */
long router_init(void);
void router_begin(void);
/* Gives the kernel the signals that it holds. */
void router_release(void);
/* One turn of the router's loop. It returns when kicked. */
void router_idle(void);
/* Starts another router, as the first carrier is to be the main thread's for good. */
void router_replace(void);
/* For the monitor, if that has failed: one turn of routing, and another try. Returns whether it had failed.
 */
bool router_stand_in(void);
void router_kick(void);
void router_note_fork(const struct thread *parent);

/* Signals that were pending for the process at the last look. */
extern sigmask router_known;

/* Looks at what is pending, and interrupts a task for each. Signals that no task accepted last time are
 * passed over unless `reconsider`. */
void router_refresh(bool reconsider);
/* Refreshes if something new is pending. For after a call that shows what another process has done. */
void router_catch_up(void);
bool router_take(sigmask set, struct signal *signal);
void router_discard(int number);
sigmask router_pending(void);
/* Holds a signal that carriers cannot block. It takes no lock. */
void router_hold(const struct signal *signal);

/* mask.c */

void mask_set(struct thread *self, sigmask mask, bool ask_kernel);

/* For ppoll and its kin: puts the mask at `address`, if any, in force. Returns 0 or an error. */
long mask_swap_in(struct thread *self, long address, size_t size);
/* The same for pselect's pair of an address and a size. It clears the argument. */
long mask_swap_in_pair(struct thread *self, long *argument);
/* Ends that, unless a handler is to run under it first. Returns the call's result. */
long mask_swap_out(struct thread *self, long result);

sigmask mask_for_carrier(const struct thread *thread);
void mask_sync_carrier(struct thread *self);

/* Runs a call with SIGTTIN and SIGTTOU blocked or not as the task has them, for the terminal driver looks. */
long call_with_job_control(struct call *call);

bool altstack_holds(const struct thread *thread, uintptr_t sp);
long altstack_set(struct thread *self, stack_t stack, uintptr_t sp);

/* deliver.c */

/* Acts on signals until one needs its handler, and claims that one. Returns whether the task has a claim. */
bool signal_claim(struct thread *self);

/* The same after task_attend, for a call that is about to begin or has been cut short. */
bool signal_interrupts(struct thread *self);
bool signal_ends_wait(struct task *task);

/* Makes a claimed signal pending again. */
void signal_unclaim(struct thread *self);

/* Claims a signal that can be neither blocked nor ignored, or else ends the process with it. */
void signal_force(struct thread *self, const struct signal *signal);

/* Turns a context of the program into that of the handlers to run. Returns whether it has become a context of
 * the shim instead. */
bool signal_deliver(struct thread *self, struct kernel_context *context);

/* Returns to the program from the carrier's `leaving` frame, running handlers first. */
_Noreturn void signal_leave(void);

/* catch.c: the kernel's signals. */

void signal_catch(int number, siginfo_t *info, void *context);
void signal_kick(struct carrier *carrier);
void signal_prepare_carrier(struct carrier *carrier);
/* On one that began under a filter, once its task can say what the filter allows. */
void signal_prepare_restricted_carrier(const struct thread *self);

/* Turns Syscall User Dispatch on or off for this kernel thread. Returns whether the kernel has it. */
bool net_set(bool on);

/* adopt.c */

/* Call with every signal blocked; `mask` is the program's. False if the kernel's frames are strange. */
bool signals_adopt(struct thread *main, sigmask mask);

/* Gives the kernel the main thread's pending signals, as the runtime ends. Call with every signal blocked. */
void signals_release(struct thread *main);

struct signal_setting signal_setting_of(const struct thread *thread);
void signal_setting_apply(const struct signal_setting *setting);
