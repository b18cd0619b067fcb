#include "cli/inspect/wait.h"

#include <inttypes.h>
#include <sys/syscall.h>

#include "cli/inspect/locks.h"
#include "cli/inspect/words.h"

static bool takes_fd_first(long call)
{
    static const long calls[] = {
        SYS_read,      SYS_write,      SYS_pread64,     SYS_pwrite64,     SYS_readv,          SYS_writev,
        SYS_preadv,    SYS_pwritev,    SYS_preadv2,     SYS_pwritev2,     SYS_recvfrom,       SYS_sendto,
        SYS_recvmsg,   SYS_sendmsg,    SYS_recvmmsg,    SYS_sendmmsg,     SYS_accept,         SYS_accept4,
        SYS_connect,   SYS_sendfile,   SYS_splice,      SYS_fsync,        SYS_fdatasync,      SYS_syncfs,
        SYS_fallocate, SYS_ftruncate,  SYS_flock,       SYS_fcntl,        SYS_ioctl,          SYS_getdents64,
        SYS_close,     SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_uring_enter,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i] == call)
            return true;
    return false;
}

static void set_futex(struct wait *wait, const struct wait_context *context, uintptr_t word)
{
    struct lock_identity lock = lock_identify(context->snapshot, word);
    wait->kind = lock.kind;
    wait->word = word;
    wait->lock = lock.address;
    wait->holder = lock.holder;
    wait->variable = symbols_variable(context->symbols, lock.address);
}

static void set_blocking_call(struct wait *wait, const struct wait_context *context, long call,
                              const long arguments[6])
{
    wait->call = call_name(call);
    if (call == SYS_futex) {
        set_futex(wait, context, arguments[0]);
        wait->has_timeout = arguments[3];
    } else if (takes_fd_first(call)) {
        wait->fd = (int)arguments[0];
    }
}

static void set_object(struct wait *wait, const struct wait_context *context, const struct task *task,
                       const struct frame *frame)
{
    long call = frame_call_number(frame), arguments[6];
    frame_arguments(frame, arguments);
    switch (task->wait_kind) {
    case WAIT_FUTEX:
        set_futex(wait, context, task->wait_object);
        break;
    case WAIT_POLL:
    case WAIT_READ:
    case WAIT_WRITE:
        wait->fd = (int)task->wait_object;
        if ((call == SYS_poll || call == SYS_ppoll) && arguments[1] > 1)
            wait->other_fds = arguments[1] - 1;
        break;
    case WAIT_SIGNAL:
        wait->signals = task->wait_object;
        break;
    case WAIT_CALL:
        set_blocking_call(wait, context, (long)task->wait_object, arguments);
        break;
    default:
        break;
    }
}

struct wait wait_of(const struct wait_context *context, const struct task_copy *task)
{
    struct wait wait = {.fd = -1, .time_left = NEVER};
    const struct task *copy = &task->thread.task;
    if (task_state(task) != TASK_PARKED && task_state(task) != TASK_BLOCKED)
        return wait;
    struct frame frame = {.rax = -1};
    target_fetch(context->snapshot->target, task->thread.frame, &frame);
    wait.kind = wait_kind_name(copy->wait_kind);
    wait.call = call_name(frame_call_number(&frame));
    if (task_state(task) == TASK_PARKED && copy->wait_deadline != NEVER) {
        wait.has_timeout = true;
        wait.time_left = time_until(copy->wait_deadline, snapshot_task_time(context->snapshot, task));
    }
    set_object(&wait, context, copy, &frame);
    if (wait.fd >= 0 && context->files)
        wait.file = files_describe(context->files, wait.fd);
    return wait;
}

GStrv signal_names(sigmask signals)
{
    GPtrArray *names = g_ptr_array_new();
    for_each_signal (number, signals) {
        const char *name = sigabbrev_np((int)number);
        g_ptr_array_add(names, name ? g_strconcat("SIG", name, NULL) : g_strdup_printf("SIG%d", (int)number));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

static void append_task(GString *text, const struct snapshot *snapshot, int tid)
{
    const struct task_copy *task = snapshot_task(snapshot, tid);
    if (task)
        g_string_append_printf(text, "task %d (%s)", tid, task->name);
    else
        g_string_append_printf(text, "thread %d, which has exited or is in another process", tid);
}

static void append_lock(GString *text, const struct snapshot *snapshot, const struct wait *wait)
{
    g_string_append_printf(text, "%s ", wait->kind);
    if (strcmp(wait->kind, "join") != 0) {
        if (wait->variable)
            g_string_append(text, wait->variable);
        else
            g_string_append_printf(text, "0x%" PRIxPTR, wait->lock);
        g_string_append(text, wait->holder ? ", held by " : "");
    }
    if (wait->holder)
        append_task(text, snapshot, wait->holder);
}

static void append_signals(GString *text, sigmask signals)
{
    enum { MOST_NAMED = 6 };
    g_auto(GStrv) names = signal_names(signals);
    g_autofree char *list = g_strjoinv(" ", names);
    unsigned count = g_strv_length(names);
    g_string_append_printf(text, " for %s", count > MOST_NAMED ? count_text(count, "signal").text : list);
}

char *wait_text(const struct snapshot *snapshot, const struct wait *wait)
{
    GString *text = g_string_new(NULL);
    if (wait->word)
        append_lock(text, snapshot, wait);
    else if (wait->kind)
        g_string_append(text, strcmp(wait->kind, wait_kind_name(WAIT_SLEEP)) == 0 ? wait->kind : wait->call);
    if (wait->fd >= 0)
        g_string_append_printf(text, " fd %d", wait->fd);
    if (wait->file)
        g_string_append_printf(text, " (%s)", wait->file);
    if (wait->other_fds)
        g_string_append_printf(text, " and %u more", wait->other_fds);
    if (wait->signals)
        append_signals(text, wait->signals);
    if (wait->time_left != NEVER)
        g_string_append_printf(text, ", %s left", duration_text(wait->time_left).text);
    return g_string_free(text, false);
}
