/* As much of Linux as the runtime needs. It is instrumented like the runtime, but has no atomic operations,
 * so no thread is preempted in the middle of a call. */
#include "tests/model/kernel.h"

#include "runtime/clock.h"
#include "tests/model/model.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/epoll.h>

enum { FIRST_TID = 100, MEMORY_BYTES = 32 << 20 };

bool kernel_has_membarrier = true;
int kernel_closed_fd = -1;

static struct {
    int *tid_word;
    const uint32_t *futex;
    uint32_t woken;
    bool gone;
} threads[MODEL_THREADS];

static struct {
    bool registered, is_heard;
    uint64_t data;
    long bytes;
} files[FDS];

static uint32_t edges; /* a bit for each fd with an event to report */
static int started = 1;

void cpu_relax(void)
{
    model_spin(__builtin_return_address(0));
}

long kernel_thread_start(unsigned long flags, struct context *context, int *tid)
{
    (void)flags;
    model_allow_preemption(__builtin_return_address(0));
    int thread = model_start_thread(context);
    started = thread + 1;
    threads[thread].tid_word = tid;
    *tid = FIRST_TID + thread;
    model_fence();
    return *tid;
}

static _Noreturn void exit_thread(const void *site)
{
    *threads[model_self()].tid_word = 0;
    model_fence();
    model_allow_preemption(site);
    threads[model_self()].gone = true;
    model_exit_thread();
}

int kernel_thread_count(void)
{
    int count = 0;
    for (int i = 0; i < started; i++)
        count += !threads[i].gone;
    return count;
}

static long map(size_t size)
{
    static char memory[MEMORY_BYTES] __attribute__((aligned(4096)));
    static size_t used;
    if (size > sizeof memory - used)
        return -ENOMEM;
    used += size;
    return (long)&memory[used - size];
}

static uint64_t deadline_after(const struct timespec *timeout, uint64_t start)
{
    return timeout ? time_add(start, time_from_timespec(*timeout)) : NEVER;
}

static long futex(const uint32_t *word, int operation, uint32_t value, const struct timespec *timeout,
                  const void *site)
{
    if (operation == FUTEX_WAKE_PRIVATE) {
        uint32_t count = 0;
        for (int i = 0; i < started && count < value; i++)
            if (threads[i].futex == word)
                count += threads[i].woken = 1;
        return count;
    }
    if (*word != value)
        return -EAGAIN;
    int self = model_self();
    threads[self].futex = word;
    threads[self].woken = 0;
    model_block(&threads[self].woken,
                deadline_after(timeout, operation == FUTEX_WAIT_PRIVATE ? model_now() : 0), site);
    threads[self].futex = NULL;
    return threads[self].woken ? 0 : -ETIMEDOUT;
}

static long write_bytes(int fd, long count)
{
    files[fd].bytes += count;
    edges |= files[fd].is_heard << fd;
    return count;
}

static long read_bytes(int fd, long most)
{
    long count = LESSER(files[fd].bytes, most);
    files[fd].bytes -= count;
    if (!files[fd].bytes)
        edges &= ~(1U << fd);
    return count ? count : -EAGAIN;
}

static long control_epoll(int operation, int fd, const struct epoll_event *event)
{
    if (fd < 0)
        return -EBADF;
    if (files[fd].registered == (operation == EPOLL_CTL_ADD))
        return files[fd].registered ? -EEXIST : -ENOENT;
    files[fd].registered = operation != EPOLL_CTL_DEL;
    files[fd].is_heard = files[fd].registered && event->events & EPOLLIN;
    files[fd].data = event->data.u64;
    edges = (edges & ~(1U << fd)) | (files[fd].is_heard && files[fd].bytes) << fd;
    return 0;
}

/* Any one of the waiting threads may get an event. */
static long wait_in_epoll(struct epoll_event *events, int most, uint64_t deadline, const void *site)
{
    model_block(&edges, deadline, site);
    int count = 0;
    for (int fd = 0; fd < FDS && count < most; fd++) {
        if (edges & 1U << fd) {
            edges &= ~(1U << fd);
            events[count++] = (struct epoll_event){EPOLLIN, {.u64 = files[fd].data}};
        }
    }
    return count;
}

static long membarrier(int command)
{
    if (!kernel_has_membarrier)
        return -ENOSYS;
    if (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        model_fence_all_threads();
    return 0;
}

static long call_that_others_notice(long number, long a, long b, long c, long d, const void *site)
{
    bool uses_epoll = number == SYS_epoll_ctl || number == SYS_epoll_wait || number == SYS_epoll_pwait2;
    if (uses_epoll && a == kernel_closed_fd)
        model_fail("use of a closed fd");
    switch (number) {
    case SYS_futex:
        return futex((uint32_t *)a, b, c, (struct timespec *)d, site);
    case SYS_read:
        return read_bytes(a, c);
    case SYS_write:
        return write_bytes(a, c);
    case SYS_epoll_ctl:
        return control_epoll(b, c, (struct epoll_event *)d);
    case SYS_epoll_wait:
        return wait_in_epoll((struct epoll_event *)b, c, d < 0 ? NEVER : model_now() + d * MILLISECOND, site);
    case SYS_epoll_pwait2:
        return wait_in_epoll((struct epoll_event *)b, c, deadline_after((struct timespec *)d, model_now()),
                             site);
    case SYS_membarrier:
        return membarrier(a);
    case SYS_tgkill:
        return threads[b - FIRST_TID].gone ? -ESRCH : 0;
    case SYS_exit:
        exit_thread(site);
    default:
        return -ENOSYS;
    }
}

long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    (void)e, (void)f;
    switch (number) {
    case SYS_clock_gettime: /* CPU clocks stand still */
        *(struct timespec *)b = time_to_timespec(a == CLOCK_MONOTONIC ? model_now() : 0);
        return 0;
    case SYS_gettid:
        return FIRST_TID + model_self();
    case SYS_arch_prctl:
        if (a == ARCH_SET_GS)
            model_set_gs(b);
        return 0;
    case SYS_mmap:
        return map(b);
    case SYS_madvise:
    case SYS_rt_sigprocmask:
        return 0;
    }
    const void *site = __builtin_return_address(0);
    model_allow_preemption(site);
    model_fence();
    long result = call_that_others_notice(number, a, b, c, d, site);
    model_fence();
    return result;
}
