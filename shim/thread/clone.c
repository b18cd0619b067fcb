/* Starting threads. */
#include "shim/thread/clone.h"

#include "shim/libc.h"
#include "shim/signal/signal.h"
#include "shim/thread/bind.h"
#include "shim/thread/filter.h"
#include "shim/thread/stacks.h"
#include "shim/user.h"

#include <linux/sched.h>

#define SHARED_BY_TASKS (CLONE_FS | CLONE_FILES)
#define REQUIRED_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)
#define KNOWN_FLAGS                                                                                          \
    (REQUIRED_FLAGS | SHARED_BY_TASKS | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |                 \
     CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_PARENT | CLONE_PTRACE |              \
     CLONE_UNTRACED | CLONE_IO | CSIGNAL)

bool clone_makes_thread(const struct frame *frame)
{
    long arg[6], number = frame_call_number(frame);
    frame_arguments(frame, arg);
    if (number != SYS_clone3)
        return number == SYS_clone && arg[0] & CLONE_THREAD;
    /* Programs probe for clone3 with a null or a short argument. */
    return (size_t)arg[0] >= PAGE_BYTES && arg[1] >= CLONE_ARGS_SIZE_VER0 &&
           ((const struct clone_args *)arg[0])->flags & CLONE_THREAD;
}

/* False for a request that the kernel will refuse. */
static bool read_request(const struct call *call, struct clone_request *request)
{
    const long *arg = call->arg;
    struct clone_args given;
    if (call->nr == SYS_clone)
        *request = (struct clone_request){(uint32_t)arg[0], arg[1], arg[4], (int *)arg[2], (int *)arg[3], 0};
    else if (call->nr != SYS_clone3)
        *request = (struct clone_request){.flags = call->nr == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0};
    else if ((size_t)arg[1] >= CLONE_ARGS_SIZE_VER0 &&
             user_copy(&given, (void *)arg[0], CLONE_ARGS_SIZE_VER0))
        *request = (struct clone_request){given.flags,
                                          given.stack + given.stack_size,
                                          given.tls,
                                          (int *)given.parent_tid,
                                          (int *)given.child_tid,
                                          given.stack_size};
    else
        return false;
    return true;
}

static NOINLINE void begin_bound(struct thread *self)
{
    if (carrier_self()->restricted)
        signal_prepare_restricted_carrier(self);
    if (self->unshared)
        sys(unshare, self->unshared);
    thread_arrived(&self->task);
}

static void begin(struct task *task)
{
    struct thread *self = thread_of(task);
    if (unlikely(task->home == carrier_self()))
        begin_bound(self);
    frame_return(self->frame);
}

/* The slot is as its last user left it. */
static void inherit(struct thread *child, const struct thread *parent, const struct clone_request *request)
{
    child->filter = parent->filter;
    child->direct = child->awaited = 0;
    child->clear_tid = request->flags & CLONE_CHILD_CLEARTID ? request->child_tid : NULL;
    child->robust_list = NULL;
    child->has_claim = child->has_saved_mask = child->is_creating = child->is_exiting = false;
    child->has_own_fds = child->must_confine = child->keeps_own_tid = child->is_told_to_set_ids = false;
    child->real_tid_depth = child->slowness = child->bind_reasons = 0;
    child->unshared = ~request->flags & SHARED_BY_TASKS;
    child->altstack = (stack_t){.ss_flags = SS_DISABLE};
    child->new_stack = NULL;
    child->forked_on = 0;
    store_release(&child->mask, parent->mask);
}

/* Stacks begin at the same offset in a page, so their busy lines would compete for the same few cache sets.
 * glibc leaves nothing on a stack that it gives to clone3. */
static uintptr_t staggered_top(const struct call *call, const struct clone_request *request)
{
    enum { LINE = 64, OFFSETS = 32, ROOMY_STACK = 128 * 1024, STACKS_APART = 12 };
    if (!call->self->is_creating || request->stack_size < ROOMY_STACK)
        return request->stack_top;
    return request->stack_top -
           (request->stack_top >> STACKS_APART) * 0x9e3779b97f4a7c15ULL / (UINT64_MAX / OFFSETS + 1) * LINE;
}

static long clone_thread(struct call *call, const struct clone_request *request)
{
    struct thread *self = call->self;
    uint64_t flags = request->flags;
    if (flags & ~(uint64_t)KNOWN_FLAGS || (flags & REQUIRED_FLAGS) != REQUIRED_FLAGS || !request->stack_top)
        return -EINVAL;
    uintptr_t tls = flags & CLONE_SETTLS ? request->tls : self->task.tls;
    uintptr_t stack_top = staggered_top(call, request);
    struct frame *frame = (struct frame *)(stack_top - RED_ZONE) - 1;
    struct thread *child = thread_of(task_create(begin, frame, tls));
    if (!child)
        return -EAGAIN;
    inherit(child, self, request);
    if (unlikely(self->bind_reasons || child->unshared || load_ordered(&filters.cover_all)) &&
        !thread_bind_newborn(child, self)) {
        store_relaxed(&child->mask, ALL_SIGNALS);
        task_abandon(&child->task);
        return -EAGAIN;
    }
    child->stack = stack_occupy(tls);
    child->frame = frame;
    frame_copy(frame, call->frame);
    frame_for_child(frame, stack_top);
    int tid = child->task.tid;
    if (flags & CLONE_PARENT_SETTID)
        user_store32(request->parent_tid, tid);
    if (flags & CLONE_CHILD_SETTID)
        user_store32(request->child_tid, tid);
    task_launch(&child->task);
    task_pace_launches();
    return tid;
}

long on_clone(struct call *call)
{
    struct clone_request request;
    if (!read_request(call, &request))
        return call_quick(call);
    return request.flags & CLONE_THREAD ? clone_thread(call, &request) : clone_process(call, &request);
}

/* Going green first lets the stack cache see every stack that glibc maps. */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                            void *argument)
{
    if (unlikely(load_relaxed(&state.mode) == MODE_DORMANT) && state.pid)
        enter_shim(SYS_shim_start, 0);
    if (unlikely(!load_relaxed(&is_green)))
        return NEXT(pthread_create)(thread, attributes, body, argument);
    thread_self()->is_creating = true;
    int error = libc.pthread_create(thread, attributes, body, argument);
    if (likely(load_relaxed(&is_green)))
        thread_self()->is_creating = false;
    return error;
}
