#include "shim/io/hidden.h"

#include "runtime/arch/x86_64/syscall.h"
#include "runtime/lock.h"
#include "shim/host.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/select.h>

/* They start just under a size of the kernel's table, which a fork copies and select scans. */
enum { ROOM = 32, MARGIN = 64, LEAST_ROOM = 4, LEAST_FD = 8, MOST_OWNERS = 8 };

struct hidden hidden;

static struct {
    struct lock lock;
    unsigned table_size;
    renumber_function *owners[MOST_OWNERS];
} placing;

#define for_each_hidden(fd)                                                                                  \
    for (unsigned fd = hidden.lowest, last = hidden.highest; fd <= last; fd++)                               \
        if (hidden.owners[fd])

void hidden_lock(void)
{
    lock_acquire(&placing.lock);
}

void hidden_unlock(void)
{
    lock_release(&placing.lock);
}

void hidden_init(void)
{
    uint64_t size = host_status_field("FDSize", 10, 0);
    hidden.first_table_size = size ? size : FD_SETSIZE;
    placing =
        (typeof(placing)){.table_size = LESSER(GREATER(size, (uint64_t)FD_SETSIZE), (uint64_t)HIDDEN_LIMIT)};
    hidden.lowest = hidden.alarm = HIDDEN_LIMIT;
    hidden.highest = 0;
}

/* The kernel gives no fd above the soft limit, so that is raised for a moment. */
static long duplicate_high(int fd)
{
    struct rlimit limit = {0};
    sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    bool raises = limit.rlim_cur < LESSER(limit.rlim_max, placing.table_size) &&
                  !sys(prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){limit.rlim_max, limit.rlim_max}), NULL);
    long top = (long)LESSER(raises ? limit.rlim_max : limit.rlim_cur, placing.table_size), copy = -EMFILE;
    for (long room = top == placing.table_size ? ROOM : LEAST_ROOM; copy < 0 && top - room >= LEAST_FD;
         room *= 2)
        copy = sys(fcntl, fd, F_DUPFD_CLOEXEC, top - room);
    if (raises)
        sys(prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    if (copy < HIDDEN_LIMIT)
        return copy;
    sys(close, copy);
    return -EMFILE;
}

static void mark(unsigned fd, uint8_t owner)
{
    store_relaxed(&hidden.owners[fd], owner);
    store_relaxed(&hidden.lowest, LESSER(hidden.lowest, fd));
    hidden.highest = GREATER(hidden.highest, fd);
    while (placing.table_size <= fd)
        store_relaxed(&placing.table_size, 2 * placing.table_size);
}

int hidden_duplicate(int fd, renumber_function *renumber)
{
    uint8_t owner = 1;
    while (placing.owners[owner] && placing.owners[owner] != renumber)
        owner++;
    placing.owners[owner] = renumber;
    long copy = duplicate_high(fd);
    if (copy >= 0) {
        mark(copy, owner);
        store_relaxed(&hidden.alarm, LESSER(hidden.alarm, (unsigned)GREATER(copy - MARGIN, 0)));
    }
    return (int)copy;
}

int hidden_adopt(long fd, renumber_function *renumber)
{
    if (fd < 0)
        return (int)fd;
    hidden_lock();
    int copy = hidden_duplicate((int)fd, renumber);
    hidden_unlock();
    sys(close, fd);
    return copy;
}

void hidden_disown(int fd)
{
    store_ordered(&hidden.owners[fd], 0);
}

/* In this order, or the program could be given a number that is still hidden. */
void hidden_close(int fd)
{
    hidden_disown(fd);
    sys(close, fd);
}

static bool move(unsigned fd, bool must_rise)
{
    long copy = duplicate_high((int)fd);
    if (copy >= 0 && must_rise && copy < fd + MARGIN) {
        sys(close, copy);
        return false;
    }
    if (copy < 0)
        return false;
    mark(copy, hidden.owners[fd]);
    placing.owners[hidden.owners[fd]]((int)fd, (int)copy);
    hidden_close((int)fd);
    return true;
}

void hidden_make_room(int fd)
{
    hidden_lock();
    if ((unsigned)fd >= hidden.alarm) {
        struct rlimit limit = {0};
        sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
        while (placing.table_size < LESSER(limit.rlim_max, (rlim_t)HIDDEN_LIMIT) &&
               placing.table_size <= GREATER((unsigned)fd, hidden.highest) + ROOM + 2 * MARGIN)
            store_relaxed(&placing.table_size, 2 * placing.table_size);
        for_each_hidden(own) move(own, true);
        while (hidden.lowest < hidden.highest && !hidden.owners[hidden.lowest])
            store_relaxed(&hidden.lowest, hidden.lowest + 1);
        bool is_clear = hidden.lowest > (unsigned)fd + MARGIN;
        store_relaxed(&hidden.alarm, is_clear ? hidden.lowest - MARGIN : UINT32_MAX);
    }
    hidden_unlock();
}

bool hidden_vacate(int fd)
{
    hidden_lock();
    bool is_free = !is_hidden(fd) || move(fd, false);
    hidden_unlock();
    return is_free;
}

void hidden_close_copies(void)
{
    hidden_lock();
    for_each_hidden(fd) sys(close, fd);
    hidden_unlock();
}

void hidden_release(bool closes)
{
    for_each_hidden(fd)
    {
        if (closes)
            sys(close, fd);
        hidden.owners[fd] = 0;
    }
    placing.lock = (struct lock){0};
}
