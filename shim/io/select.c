/* select and pselect. */
#include "shim/io/watch.h"
#include "shim/signal/signal.h"
#include "shim/user.h"

#include <fcntl.h>
#include <sys/select.h>

enum { SETS = 3, WORD_BITS = 64, FEW_WORDS = FD_SETSIZE / WORD_BITS };

struct selection {
    struct polling polling;
    size_t words; /* in each set */
    uint64_t few[SETS * FEW_WORDS];
};

/* The sets as they were given. */
static uint64_t *saved_set(struct selection *selection, int which)
{
    uint64_t *sets =
        selection->words <= FEW_WORDS ? selection->few : selection->polling.timeout.call->self->scratch;
    return sets + which * selection->words;
}

static uint64_t named_in(struct selection *selection, size_t word)
{
    size_t beyond = (word + 1) * WORD_BITS -
                    LESSER((word + 1) * WORD_BITS, (size_t)selection->polling.timeout.call->arg[0]);
    return (saved_set(selection, 0)[word] | saved_set(selection, 1)[word] | saved_set(selection, 2)[word]) &
           ~0ULL >> beyond;
}

#define for_each_named(fd, selection)                                                                        \
    for (size_t word = 0; word < (selection)->words; word++)                                                 \
        for (uint64_t rest = named_in(selection, word), fd;                                                  \
             rest && (fd = word * WORD_BITS + __builtin_ctzll(rest), true); rest &= rest - 1)

static long list(struct polling *polling, struct watch *watches)
{
    static const uint32_t events[SETS] = {EPOLLIN, EPOLLOUT, EPOLLPRI};
    struct selection *selection = container_of(polling, struct selection, polling);
    struct watch *watch = watches;
    for_each_named(fd, selection)
    {
        watch->fd = (int)fd;
        watch->events = 0;
        for (int which = 0; which < SETS; which++)
            watch->events |= saved_set(selection, which)[word] >> fd % WORD_BITS & 1 ? events[which] : 0;
        watch++;
    }
    return watch - watches;
}

static void restore(struct polling *polling)
{
    struct selection *selection = container_of(polling, struct selection, polling);
    const long *sets = polling->timeout.call->arg + 1;
    for (int which = 0; which < SETS; which++)
        if (sets[which])
            user_copy((void *)sets[which], saved_set(selection, which), selection->words * sizeof(uint64_t));
}

static bool is_programs(unsigned fd)
{
    return !is_hidden(fd) && sys(fcntl, fd, F_GETFD) >= 0;
}

/* Like the kernel, it reads no further than the fd table reaches. A few rare calls make fds unseen. */
static unsigned within_table(unsigned count)
{
    unsigned size = load_relaxed(&descriptors.table_size);
    if (count <= size)
        return count;
    descriptors_reach(is_programs(count - 1) ? count - 1 : is_programs(size) ? size : 0);
    return LESSER(count, load_relaxed(&descriptors.table_size));
}

/* Returns 0 or an error. */
static long save(struct selection *selection, struct call *call)
{
    if ((int)call->arg[0] < 0)
        return -EINVAL;
    call->arg[0] = call->self->has_own_fds || carrier_self()->restricted ? (unsigned)call->arg[0]
                                                                         : within_table(call->arg[0]);
    selection->words = (call->arg[0] + WORD_BITS - 1) / WORD_BITS;
    size_t bytes = selection->words * sizeof(uint64_t);
    selection->polling.scratch_used = selection->words <= FEW_WORDS ? 0 : SETS * bytes;
    if (selection->words > FEW_WORDS && !thread_scratch(call->self, SETS * bytes))
        return -ENOMEM;
    for (int which = 0; which < SETS; which++) {
        uint64_t *saved = saved_set(selection, which);
        if (!call->arg[1 + which])
            __builtin_memset(saved, 0, bytes);
        else if (!user_copy(saved, (void *)call->arg[1 + which], bytes))
            return -EFAULT;
    }
    selection->polling.most = 0;
    for_each_named(fd, selection)
    {
        if (is_hidden((long)fd) && !call->self->has_own_fds)
            return -EBADF;
        selection->polling.most++;
    }
    return 0;
}

long on_select(struct call *call)
{
    struct selection selection;
    selection.polling.list = list;
    selection.polling.restore = restore;
    selection.polling.answer_readable = NULL;
    long result =
        timeout_read(&selection.polling.timeout, call, 4, call->nr == SYS_select ? IN_TIMEVAL : IN_TIMESPEC);
    if (!result && call->nr == SYS_pselect6)
        result = mask_swap_in_pair(call->self, &call->arg[5]);
    if (!result)
        result = save(&selection, call);
    return mask_swap_out(call->self, result ? result : polling_run(&selection.polling));
}
