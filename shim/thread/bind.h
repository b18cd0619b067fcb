/* Binding: a task that has state which the kernel keeps per thread gets a carrier to itself. */
#pragma once

#include "shim/call.h"

/* Follows task_bind, and the attempt to set the state on that carrier. It records or drops the reason, and
 * releases the thread's lock. A thread that has never had a reason loses its home again. */
void thread_settle_binding(struct thread *thread, enum bind_reason reason, bool holds);

/* Binds the caller, who is at home on return. False if no kernel thread can be had. */
bool thread_bind(struct thread *self, enum bind_reason reason);

/* Makes a call that changes the caller's own kernel state. A lone thread has the runtime stop instead. */
long call_for_own_thread(struct call *call, enum bind_reason reason);

/* Gives a thread that has not been launched what it inherits from its parent. False if it cannot have that.
 */
bool thread_bind_newborn(struct thread *child, struct thread *parent);

/* From now on the thread leaves the runtime's fds alone, and its carrier makes only the calls that it must.
 * Call with its lock held, once it has a home; it is so when that carrier is `restricted`. */
void thread_confine(struct thread *thread);

void thread_arrived(struct task *task);

/* The main thread moves to the first kernel thread for a while, and back. */
void thread_visit_first(struct thread *main);
void thread_end_visit(struct thread *main);

/* A kernel thread whose state is that of every unbound task. */
int pool_tid(void);

/* The tid under which the kernel has the state of the thread with this tid. Other numbers stay as they are.
 */
int thread_kernel_tid(int tid);

/* Has a carrier make a call, number first, in the middle of whatever it is doing. It must not end meanwhile.
 */
long carrier_run_errand(struct carrier *carrier, long call[7]);

/* kernel_state.c: the caller, which is bound, has unshared its fd table. */
void thread_took_own_fds(struct thread *self);

/* timers.c: binds a thread to which the kernel is to send these signals, and returns its real tid. Returns
 * other tids as they are, or an error. */
long thread_bind_for_signals(int tid, sigmask signals);
