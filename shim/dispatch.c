/* From the entry to a call's handler, and back. */
#include "shim/io/descriptor.h"
#include "shim/libc.h"
#include "shim/patch/patch.h"
#include "shim/seed.h"
#include "shim/signal/signal.h"
#include "shim/start/report.h"
#include "shim/start/settings.h"
#include "shim/start/start.h"
#include "shim/thread/bind.h"
#include "shim/thread/clone.h"
#include "shim/thread/filter.h"
#include "shim/thread/proc.h"

#include <sys/mman.h>

enum trait {
    FD0 = 1 << 0,
    FD1 = 1 << 1,
    FD2 = 1 << 2,
    FD_ARGUMENTS = FD0 | FD1 | FD2,
    NEW_FD = 1 << 3,
    TID0 = 1 << 4,
    PATH0 = 1 << 5,
    PATH1 = 1 << 6,
    WAITS = 1 << 7,
};

static const struct rule {
    long (*handler)(struct call *);
    unsigned traits;
} rules[CALL_NUMBERS] = {
#define CALL(name, handler, traits) [SYS_##name] = {handler, traits},
#include "shim/calls.def"
};

enum { TRAP_STACK_BYTES = 64 * 1024 };

static inline const struct rule *rule_of(long number)
{
    static const struct rule unlisted = {call_kernel, 0};
    return (size_t)number < CALL_NUMBERS && rules[number].handler ? &rules[number] : &unlisted;
}

static NOINLINE long perform_with_traits(struct call *call, const struct rule *rule)
{
    for (int i = 0; FD0 << i & FD_ARGUMENTS; i++)
        if (rule->traits & FD0 << i && is_hidden(call->arg[i]) && !call->self->has_own_fds)
            call->arg[i] = NO_SUCH_FD;
    if (rule->traits & TID0)
        call->arg[0] = thread_kernel_tid((int)call->arg[0]);
    long result = rule->handler(call);
    if (result == -ENOENT && rule->traits & (PATH0 | PATH1))
        result = proc_retry_for_task(call, rule->traits & PATH0 ? 0 : 1);
    if (result >= 0 && rule->traits & NEW_FD)
        descriptor_created(
            call->self, (int)result,
            (struct fd_facts){.kind = call->named_tid ? KIND_NAME : KIND_UNKNOWN, .tid = call->named_tid});
    return result;
}

static inline long perform(struct call *call)
{
    const struct rule *rule = rule_of(call->nr);
    if (unlikely(rule->traits & ~(FD0 | WAITS) || (rule->traits & FD0 && is_hidden(call->arg[0]))))
        return perform_with_traits(call, rule);
    return rule->handler(call);
}

static NOINLINE long perform_carefully(struct call *call)
{
    if (runtime.seeded)
        seed_before_call(call);
    if (signal_interrupts(call->self))
        return RESTART_ALWAYS;
    if (filter_refuses(call))
        return call_kernel(call); /* so that the kernel carries out the verdict */
    return perform(call);
}

/* For a task's call. It leaves the frame with the result, or set to make the call again after a handler. */
static inline void dispatch(struct thread *self, struct frame *frame, const struct vector_state *vectors)
{
    long result;
    do {
        struct call call = {.nr = frame_call_number(frame), .frame = frame, .self = self, .vectors = vectors};
        frame_arguments(frame, call.arg);
        bool is_usual =
            !load_relaxed(&self->task.attention) && !load_relaxed(&self->filter) && !runtime.seeded;
        result = likely(is_usual) ? perform(&call) : perform_carefully(&call);
        if (likely(result != RESTART_ALWAYS && result != RESTART_IF_ASKED)) {
            frame_set_result(frame, result);
            return;
        }
    } while (!self->has_claim);
    if (result == RESTART_ALWAYS || self->claim.action.flags & SA_RESTART)
        frame_restart(frame);
    else
        frame_set_result(frame, -EINTR);
}

/* For a kernel thread that runs no task. Calls that do not return to the same stack are left to the program's
 * own `syscall` instruction, which a patch of such a site leaves whole. */
static NOINLINE void pass_through(struct frame *frame)
{
    long number = frame_call_number(frame), arg[6];
    frame_arguments(frame, arg);
    if (number == SYS_rt_sigreturn) {
        struct frame *interrupted = &((struct kernel_context *)frame->rsp)->frame;
        interrupted->rip = patch_resume_point(interrupted->rip);
        kernel_sigreturn(frame->rsp);
    }
    if (rule_of(number)->handler == on_clone)
        frame_restart(frame);
    else
        frame_set_result(frame, rule_of(number)->handler == on_shim_start ? 0 : call_raw(number, arg));
}

FLAT void dispatch_patched(struct frame *frame)
{
    struct thread *self = thread_self();
    if (likely(self->task.tid))
        dispatch(self, frame, NULL);
    else /* another process, in this one's memory */
        pass_through(frame);
}

_Noreturn void dispatch_attend(struct frame *frame)
{
    if (!signal_interrupts(thread_self()))
        frame_return(frame);
    frame_complete(frame);
    shim_carrier_self()->leaving = *frame;
    signal_leave();
}

void dispatch_dormant(struct frame *frame)
{
    long number = frame_call_number(frame);
    const struct rule *rule = rule_of(number);
    if (state.mode == MODE_DORMANT) {
        bool is_needed =
            rule->handler == on_shim_start || (rule->handler == on_clone && clone_makes_thread(frame));
        bool is_wanted = settings.start == START_AT_LOAD && rule->traits & WAITS && libc_owns_thread();
        if ((is_needed || is_wanted) && shim_start(frame, is_needed)) {
            dispatch(thread_self(), frame, NULL);
            return;
        }
    }
    if (number == SYS_exit_group)
        report_exit();
    else if (rule->handler == on_set_ids || number == SYS_chroot || number == SYS_pivot_root)
        report_hold_file();
    pass_through(frame);
}

/* A trapped call may have any register live. It runs on a stack of its own, since the program's may have no
 * room for them all. */
static _Noreturn void dispatch_trapped(struct frame *frame)
{
    const struct vector_state *vectors = vectors_save(__builtin_alloca(vectors_room()));
    dispatch(thread_self(), frame, vectors);
    struct frame *leaving = &shim_carrier_self()->leaving;
    *leaving = *frame;
    vectors_load(vectors);
    leave_shim(leaving);
}

/* Not the runtime's memory, since a forked child returns on it. With no memory, the program's stack must do.
 */
static uintptr_t top_of_trap_stack(struct thread *self, const struct frame *frame)
{
    if (!self->trap_stack) {
        long start =
            sys(mmap, NULL, TRAP_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (sys_failed(start))
            return (frame->rsp - RED_ZONE) & -16UL;
        self->trap_stack = (char *)start;
    }
    return (uintptr_t)self->trap_stack + TRAP_STACK_BYTES;
}

void call_divert_trapped(struct frame *frame)
{
    struct carrier *carrier = carrier_self();
    struct thread *self = thread_of(carrier->task);
    carrier->counters.traps++;
    carrier->inside = true;
    self->frame = (struct frame *)top_of_trap_stack(self, frame) - 1;
    *self->frame = *frame;
    frame_call(frame, (uintptr_t)dispatch_trapped, (uintptr_t)self->frame - sizeof(uintptr_t),
               (long)self->frame, 0, 0);
}

void call_free_trap_stack(struct thread *thread)
{
    if (thread->trap_stack)
        sys(munmap, thread->trap_stack, TRAP_STACK_BYTES);
    thread->trap_stack = NULL;
}
