/* New processes. A child gets the task's signal state on a plain kernel thread, and nothing of the runtime.
 */
#include "shim/io/descriptor.h"
#include "shim/signal/signal.h"
#include "shim/start/start.h"
#include "shim/thread/bind.h"
#include "shim/thread/clone.h"
#include "shim/user.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* All that the child needs. A forked one cannot read the runtime's memory. */
struct heritage {
    struct frame frame;
    struct signal_setting signals;
    uint64_t flags;
    const struct vector_state *vectors;
    char name[TASK_NAME_SIZE];
    bool is_filtered;
};

/* What GS leads to in a child that shares this memory. Its tids of 0 tell the entry and the catcher so. */
static struct thread no_thread;
static struct shim_carrier no_carrier = {.carrier = {.self = &no_carrier.carrier, .task = &no_thread.task}};

static _Noreturn void begin_child(void *context, uintptr_t sp)
{
    (void)sp;
    struct heritage *heritage = context;
    if (!(heritage->flags & CLONE_SIGHAND))
        actions_restore(heritage->flags & CLONE_CLEAR_SIGHAND, heritage->flags & CLONE_VM && !state.has_net);
    if (heritage->flags & CLONE_VM)
        cpu_set_carrier(&no_carrier.carrier, has_tls_instruction);
    else
        shim_forget(heritage->flags & CLONE_FILES, heritage->is_filtered);
    if (!heritage->is_filtered)
        sys(prctl, PR_SET_NAME, heritage->name);
    signal_setting_apply(&heritage->signals);
    call_leave_dormant(&heritage->frame, heritage->vectors);
}

static void bequeath(struct heritage *heritage, const struct call *call, const struct clone_request *request)
{
    const struct thread *self = call->self;
    bool shares_memory = request->flags & CLONE_VM;
    *heritage = (struct heritage){
        .frame = *call->frame,
        .signals = signal_setting_of(self),
        .flags = request->flags,
        .vectors = shares_memory && !(request->flags & CLONE_VFORK) ? NULL : call->vectors,
        .is_filtered = self->filter,
    };
    __builtin_memcpy(heritage->name, self->task.name, sizeof heritage->name);
    if (shares_memory && !(request->flags & CLONE_VFORK))
        heritage->signals.altstack = (stack_t){0};
    if (!call->vectors)
        frame_complete(&heritage->frame);
    frame_for_child(&heritage->frame, request->stack_top ? request->stack_top : call->frame->rsp);
}

/* A child with a stack of its own finds its heritage there, since the parent may move on. One that borrows
 * the parent's overwrites the shim's frames, which are kept elsewhere meanwhile. */
static bool plan_stack(struct clone_plan *plan, const struct call *call, const struct clone_request *request)
{
    enum { MOST_KEPT = 16 * 1024 };
    if (request->stack_top) {
        void *place = (void *)((request->stack_top - RED_ZONE - sizeof(struct heritage)) & -16UL);
        if (user_copy(place, plan->context, sizeof(struct heritage)))
            plan->context = place;
        plan->stack = plan->context == place ? (uintptr_t)place : 0;
    } else if (request->flags & CLONE_VM && !call->vectors) {
        plan->keep = thread_scratch(call->self, MOST_KEPT);
        plan->keep_until = call->frame->rsp - RED_ZONE;
        return plan->keep;
    }
    return true;
}

static long spawn(struct call *call, const struct clone_request *request)
{
    struct heritage heritage;
    struct clone_plan plan = {.number = call->nr, .child = begin_child, .context = &heritage};
    bequeath(&heritage, call, request);
    __builtin_memcpy(plan.arguments, call->arg, sizeof plan.arguments);
    if (!plan_stack(&plan, call, request))
        return -ENOMEM;
    bool copies_memory = !(request->flags & CLONE_VM);
    if (copies_memory) { /* so that it copies no table in the middle of a change */
        hidden_lock();
        lock_acquire(&signal_lock);
    }
    descriptors_share_all();
    sigmask before = kernel_set_mask(ALL_SIGNALS);
    long result = clone_by_plan(&plan);
    kernel_set_mask(before);
    descriptors_share_all();
    if (copies_memory) {
        lock_release(&signal_lock);
        hidden_unlock();
    }
    return result;
}

/* To the kernel the carrier is the parent, so it must outlast the child, or a parent-death signal would fire.
 * A lone thread forks from the first one, which leaves the others free to end. */
long clone_process(struct call *call, const struct clone_request *request)
{
    struct thread *self = call->self;
    bool visits = !self->task.home && thread_is_alone();
    if (visits)
        thread_visit_first(self);
    else if (request->flags & CLONE_VFORK)
        task_hand_off();
    self->forked_on = carrier_self();
    thread_keep_carrier(self);
    router_note_fork(self);
    self->task.wait_kind = WAIT_CALL;
    self->task.wait_object = call->nr;
    long result = spawn(call, request);
    self->task.wait_kind = WAIT_NONE;
    if (visits)
        thread_end_visit(self);
    return result;
}

/* Natively, the SIGCHLD for a child has been handled by the time that a wait for it returns. */
long on_wait(struct call *call)
{
    bool may_block = !(call->arg[call->nr == SYS_wait4 ? 2 : 3] & WNOHANG);
    long result = may_block ? call_slow(call) : call_quick(call);
    router_catch_up();
    return result;
}
