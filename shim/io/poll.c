/* poll and ppoll. */
#include "shim/io/watch.h"
#include "shim/signal/signal.h"
#include "shim/user.h"

#include <poll.h>

static long list(struct polling *polling, struct watch *watches)
{
    const struct pollfd *given = (const struct pollfd *)polling->timeout.call->arg[0];
    long count = 0;
    for (size_t i = 0; i < polling->most; i++) {
        struct pollfd one;
        if (!user_read(&one, given + i))
            return -EFAULT;
        watches[count].fd = one.fd;
        watches[count].events = (one.events & (POLLIN | POLLRDNORM) ? EPOLLIN : 0) |
                                (one.events & (POLLOUT | POLLWRNORM) ? EPOLLOUT : 0) |
                                (one.events & (POLLPRI | POLLRDHUP));
        count += one.fd >= 0;
    }
    return count;
}

static bool answer_readable(struct polling *polling)
{
    struct pollfd *given = (struct pollfd *)polling->timeout.call->arg[0], one;
    if (polling->most != 1 || !user_read(&one, given))
        return false;
    one.revents = (short)(one.events & (POLLIN | POLLRDNORM));
    return one.revents && user_write(&given->revents, &one.revents);
}

static bool names_hidden(const struct pollfd *given, size_t count)
{
    uint32_t fd;
    for (size_t i = 0; i < count && user_load32(&fd, given + i); i++)
        if (is_hidden(fd))
            return true;
    return false;
}

/* It never waits, since such an fd is reported as not open. */
static NOINLINE long ask_without_hidden(struct polling *polling)
{
    struct call *call = polling->timeout.call;
    struct pollfd *given = (struct pollfd *)call->arg[0],
                  *copy = thread_scratch(call->self, polling->most * sizeof *copy);
    if (!copy || !user_copy(copy, given, polling->most * sizeof *copy))
        return copy ? -EFAULT : -ENOMEM;
    for (size_t i = 0; i < polling->most; i++)
        copy[i].fd = is_hidden(copy[i].fd) ? NO_SUCH_FD : copy[i].fd;
    call->arg[0] = (long)copy;
    long result = timeout_ask(&polling->timeout);
    for (size_t i = 0; result >= 0 && i < polling->most; i++)
        result = user_write(&given[i].revents, &copy[i].revents) ? result : -EFAULT;
    return result;
}

FLAT long on_poll(struct call *call)
{
    struct polling polling;
    polling.most = (unsigned)call->arg[1];
    polling.list = list;
    polling.restore = NULL;
    polling.answer_readable = answer_readable;
    polling.scratch_used = 0;
    long result =
        timeout_read(&polling.timeout, call, 2, call->nr == SYS_poll ? IN_MILLISECONDS : IN_TIMESPEC);
    if (!result && call->nr == SYS_ppoll) {
        result = mask_swap_in(call->self, call->arg[3], call->arg[4]);
        call->arg[3] = 0;
    }
    if (result)
        return result;
    bool is_plain =
        call->self->has_own_fds || !names_hidden((const struct pollfd *)call->arg[0], polling.most);
    return mask_swap_out(call->self, is_plain ? polling_run(&polling) : ask_without_hidden(&polling));
}
