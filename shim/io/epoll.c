/* The program's own epoll sets, which the reactor watches as it does any fd. */
#include "shim/io/operation.h"
#include "shim/io/timeout.h"
#include "shim/signal/signal.h"

struct set_wait {
    struct operation operation;
    struct timeout timeout;
};

static struct timeout *timeout_of(struct operation *operation)
{
    return &container_of(operation, struct set_wait, operation)->timeout;
}

static long attempt(struct operation *operation)
{
    long count = timeout_ask(timeout_of(operation));
    if (!count)
        operation->deadline = timeout_deadline(timeout_of(operation));
    return count ? count : -EAGAIN;
}

static long block(struct operation *operation)
{
    return timeout_block(timeout_of(operation));
}

static long wait_for_events(struct call *call, struct set_wait *wait)
{
    if (!wait->timeout.length)
        return timeout_ask(&wait->timeout);
    struct descriptor *descriptor = waits_in_kernel(call->self) ? NULL : descriptor_acquire(call->arg[0]);
    if (!descriptor)
        return timeout_block(&wait->timeout);
    wait->operation = (struct operation){
        .call = call, .descriptor = descriptor, .event = EPOLLIN, .attempt = attempt, .block = block};
    long result = operation_run(&wait->operation);
    descriptor_release(descriptor);
    return result == -EAGAIN ? 0 : result == RESTART_IF_ASKED ? -EINTR : result;
}

long on_epoll_wait(struct call *call)
{
    struct set_wait wait;
    long result =
        timeout_read(&wait.timeout, call, 3, call->nr == SYS_epoll_pwait2 ? IN_TIMESPEC : IN_MILLISECONDS);
    if (!result && call->nr != SYS_epoll_wait) {
        result = mask_swap_in(call->self, call->arg[4], call->arg[5]);
        call->arg[4] = 0;
    }
    result = mask_swap_out(call->self, result ? result : wait_for_events(call, &wait));
    task_spend_budget();
    return result;
}

static void stop_watching_sets(void)
{
    fetch_add(&descriptors.unwatchable_sets, 1);
    descriptors_disarm(KIND_ANONYMOUS);
}

/* A set that holds a file counts as one. If it can be reached by another fd, no set is safe to watch. */
static void note_file_in(struct descriptor *set)
{
    if (set->facts.kind == KIND_FILE)
        return;
    if (set->facts.is_member || !descriptor_is_sole(set))
        stop_watching_sets();
    store_ordered(&set->facts.kind, KIND_FILE);
    descriptors_disarm(KIND_FILE);
}

static void note_member(long set_fd, long fd)
{
    struct descriptor *member = carrier_self()->restricted ? NULL : descriptor_acquire(fd);
    if (!member)
        return;
    member->facts.is_member = true;
    struct descriptor *set = member->facts.kind == KIND_FILE ? descriptor_acquire(set_fd) : NULL;
    if (set) {
        note_file_in(set);
        descriptor_release(set);
    }
    descriptor_release(member);
}

/* The kernel limits how deep sets nest, and the reactor counts as a level. */
long on_epoll_ctl(struct call *call)
{
    long result = call_quick(call);
    if ((int)call->arg[1] != EPOLL_CTL_ADD || call->self->has_own_fds)
        return result;
    if (!result)
        note_member(call->arg[0], call->arg[2]);
    if (likely(result != -ELOOP && result != -EINVAL))
        return result;
    stop_watching_sets();
    result = call_quick(call);
    if (result)
        fetch_sub(&descriptors.unwatchable_sets, 1);
    return result;
}

long on_io_pgetevents(struct call *call)
{
    long result = mask_swap_in_pair(call->self, &call->arg[5]);
    if (!result)
        result = call_slow(call);
    return mask_swap_out(call->self,
                         result == RESTART_ALWAYS && call->self->has_saved_mask ? -EINTR : result);
}
