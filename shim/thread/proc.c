#include "shim/thread/proc.h"

#include "runtime/text.h"
#include "shim/thread/bind.h"
#include "shim/user.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>

enum { MOST_PATH = 96 };

/* The kernel shows the name of a thread that has a kernel thread, and the main thread's as the process's. */
static bool rename_task(int tid, const char name[TASK_NAME_SIZE])
{
    struct thread *thread = thread_find_locked(tid);
    if (!thread)
        return false;
    __builtin_memcpy(thread->task.name, name, TASK_NAME_SIZE);
    struct carrier *shown_on = thread_is_main(thread) ? runtime.pool.first : thread->task.home;
    if (shown_on && (shown_on == carrier_self() || !(shown_on->restricted || carrier_self()->restricted)))
        carrier_run_errand(shown_on, (long[7]){SYS_prctl, PR_SET_NAME, (long)name});
    lock_release(&thread->task.lock);
    return true;
}

long proc_own_name(struct call *call)
{
    struct thread *self = call->self;
    char name[TASK_NAME_SIZE] = {0};
    if ((int)call->arg[0] == PR_SET_NAME)
        return user_read_string(name, call->arg[1], sizeof name) && rename_task(self->task.tid, name)
                   ? 0
                   : -EFAULT;
    if (thread_is_main(self)) /* it can also be set through /proc/self/comm */
        carrier_run_errand(runtime.pool.first, (long[7]){SYS_prctl, PR_GET_NAME, (long)self->task.name});
    return user_write(call->arg[1], &self->task.name) ? 0 : -EFAULT;
}

NOINLINE long proc_write_name(struct call *call, int tid)
{
    char name[TASK_NAME_SIZE] = {0};
    struct iovec given = {(void *)call->arg[1], call->arg[2]};
    if ((call->nr != SYS_write && !user_read(&given, call->arg[1])) ||
        !user_copy(name, given.iov_base, LESSER(given.iov_len, sizeof name - 1)))
        return -EFAULT;
    return rename_task(tid, name) ? (long)given.iov_len : -ESRCH;
}

/* A file in memory holds the name as it is now, and writes to it are caught. */
static long open_name(struct call *call, int tid, long flags)
{
    char line[TASK_NAME_SIZE + 1];
    struct text text = TEXT_IN(line);
    struct task *task = task_find_locked(tid);
    if (!task)
        return -ENOENT;
    text_add(&text, task->name);
    lock_release(&task->lock);
    text_add(&text, "\n");
    long fd = sys(memfd_create, "comm", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (fd >= 0) {
        sys(pwrite64, fd, line, text.length, 0);
        call->named_tid = tid;
    }
    return fd;
}

/* What follows /proc/self/task/TID, /proc/PID/task/TID or /proc/TID, or NULL. */
static const char *after_task_folder(const char *path, int *tid)
{
    uint64_t number = 0;
    const char *at = text_after(path, "/proc/"), *inner;
    if (!at)
        return NULL;
    if ((inner = text_after(at, "self")))
        at = inner;
    else if (!(at = text_parse_number(at, &number)))
        return NULL;
    if ((inner = text_after(at, "/task/")) && (!number || number == (uint64_t)state.pid) &&
        text_parse_number(inner, &number))
        at = text_parse_number(inner, &number);
    *tid = (int)number;
    return number >= TASK_FIRST_TID && number < TASK_TID_LIMIT && (!*at || *at == '/') ? at : NULL;
}

long proc_retry_for_task(struct call *call, int path_at)
{
    char path[MOST_PATH], real_path[MOST_PATH + 32];
    int tid;
    const char *rest =
        user_read_string(path, call->arg[path_at], sizeof path) ? after_task_folder(path, &tid) : NULL;
    if (!rest || !task_find(tid))
        return -ENOENT;
    if ((call->nr == SYS_open || call->nr == SYS_openat) && text_equal(rest, "/comm"))
        return open_name(call, tid, call->arg[path_at + 1]);
    struct text text = TEXT_IN(real_path);
    text_add(&text, "/proc/self/task/");
    text_add_number(&text, tid == call->self->task.tid ? carrier_self()->tid : thread_kernel_tid(tid), 10);
    text_add(&text, rest);
    call->arg[path_at] = (long)real_path;
    return call_quick(call);
}

static bool is_path(long address, const char *path, size_t size)
{
    char given[32];
    uint64_t start;
    return user_read(&start, address) && start == *(const uint64_t *)path &&
           user_read_string(given, address, size + 1) && text_equal(given, path);
}

#define IS_PATH(address, path) is_path(address, path, sizeof(path))

long on_open(struct call *call)
{
    int path_at = call->nr == SYS_openat;
    if (likely(!IS_PATH(call->arg[path_at], "/proc/thread-self/comm")) || carrier_self()->restricted)
        return call_kernel(call);
    if (!thread_is_main(call->self))
        return open_name(call, call->self->task.tid, call->arg[path_at + 1]);
    call->arg[path_at] = (long)"/proc/self/comm";
    return call_quick(call);
}

long on_readlink(struct call *call)
{
    const long *arg = call->arg + (call->nr == SYS_readlinkat);
    long result = call_kernel(call);
    if (result <= 0 || !IS_PATH(arg[0], "/proc/thread-self"))
        return result;
    char link[32];
    struct text text = TEXT_IN(link);
    text_add_number(&text, state.pid, 10);
    text_add(&text, "/task/");
    text_add_number(&text, call->self->task.tid, 10);
    result = LESSER((long)text.length, (int)arg[2]);
    return user_copy((void *)arg[1], link, result) ? result : -EFAULT;
}
