/* User and group ids, and capabilities.
 *
 * To the kernel these are per thread. glibc changes them for the process by having every other thread make
 * the call in a handler for SIGSETXID, and then making it itself. The first call of such a round is made by
 * every carrier that tasks share, and the later ones get its result: repeating it could give another. */
#include "shim/patch/patch.h"
#include "shim/thread/bind.h"
#include "shim/user.h"

#include <linux/capability.h>
#include <linux/keyctl.h>

static struct {
    struct lock lock;
    bool is_open;
    long result;
} round_of_calls;

static bool is_shared(const struct carrier *carrier)
{
    const struct thread *main = thread_main();
    if (carrier->role == CARRIER_FIRST)
        return !main || !load_relaxed(&main->task.bound_reason);
    return carrier->role == CARRIER_POOL || carrier->role == CARRIER_SERVICE;
}

static long broadcast(const struct call *call)
{
    long result = 0;
    lock_acquire(&runtime.pool.lock);
    for_each_carrier (carrier)
        if (is_shared(carrier) && !load_relaxed(&runtime.stopping))
            result =
                carrier_run_errand(carrier, (long[7]){call->nr, call->arg[0], call->arg[1], call->arg[2]});
    lock_release(&runtime.pool.lock);
    return result;
}

long on_set_ids(struct call *call)
{
    struct thread *self = call->self;
    if (!patch_is_libc_wrapper(call->frame->rip))
        return on_own_credentials(call);
    lock_acquire(&round_of_calls.lock);
    if (!round_of_calls.is_open)
        round_of_calls.result = broadcast(call);
    round_of_calls.is_open = self->is_told_to_set_ids && self->mask & SIGNAL_BIT(SIGSETXID);
    self->is_told_to_set_ids = false;
    long result = round_of_calls.result;
    lock_release(&round_of_calls.lock);
    if (!load_relaxed(&self->task.bound_reason))
        return result;
    task_go_home(&self->task);
    return call_quick(call);
}

long on_own_credentials(struct call *call)
{
    bool is_query = (call->nr == SYS_setfsuid || call->nr == SYS_setfsgid) && (int)call->arg[0] == -1;
    return is_query ? call_quick(call) : call_for_own_thread(call, BIND_CREDENTIALS);
}

long on_capabilities(struct call *call)
{
    struct __user_cap_header_struct header;
    if (!user_read(&header, call->arg[0]))
        return -EFAULT;
    bool is_known = header.version == _LINUX_CAPABILITY_VERSION_1 ||
                    header.version == _LINUX_CAPABILITY_VERSION_2 ||
                    header.version == _LINUX_CAPABILITY_VERSION_3;
    if (!is_known) /* the kernel answers with the version that it prefers */
        return call_quick(call);
    header.pid = header.pid == call->self->task.tid ? 0 : thread_kernel_tid(header.pid);
    call->arg[0] = (long)&header;
    return call->nr == SYS_capget || header.pid ? call_quick(call) : on_own_credentials(call);
}

long on_keyctl(struct call *call)
{
    int operation = (int)call->arg[0];
    bool changes_own = operation == KEYCTL_JOIN_SESSION_KEYRING || operation == KEYCTL_SET_REQKEY_KEYRING ||
                       operation == KEYCTL_ASSUME_AUTHORITY;
    return changes_own ? on_own_credentials(call) : call_kernel(call);
}
