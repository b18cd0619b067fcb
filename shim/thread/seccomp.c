/* Installing seccomp filters. */
#include "runtime/memory.h"
#include "shim/io/descriptor.h"
#include "shim/libc.h"
#include "shim/signal/signal.h"
#include "shim/start/obstacles.h"
#include "shim/start/report.h"
#include "shim/start/start.h"
#include "shim/thread/bind.h"
#include "shim/thread/filter.h"
#include "shim/user.h"

#include <linux/seccomp.h>
#include <stdarg.h>

struct filters filters;

void filters_init(void)
{
    filters = (struct filters){.are_harmless = true};
}

/* Libraries probe the kernel with requests that must fail, which these are not. */
static bool installs_filter(long number, const long *arg)
{
    if (number == SYS_prctl)
        return (int)arg[0] == PR_SET_SECCOMP && (arg[1] == SECCOMP_MODE_STRICT || arg[2]);
    return number == SYS_seccomp && (((int)arg[0] == SECCOMP_SET_MODE_STRICT && !(int)arg[1]) ||
                                     ((int)arg[0] == SECCOMP_SET_MODE_FILTER && arg[2]));
}

/* A dormant process must learn of a filter without making any call, since the filter may forbid it. */
static void note_if_dormant(long number, const long *arg)
{
    if (installs_filter(number, arg) && state.mode != MODE_GREEN) {
        if (state.mode == MODE_DORMANT)
            shim_stay_native(OWN_FILTER);
        report_silence();
    }
}

EXPORTED int prctl(int option, ...)
{
    va_list rest;
    va_start(rest, option);
    long arg[5] = {option};
    for (size_t i = 1; i < COUNT_OF(arg); i++)
        arg[i] = va_arg(rest, long);
    va_end(rest);
    note_if_dormant(SYS_prctl, arg);
    return NEXT(prctl)(option, arg[1], arg[2], arg[3], arg[4]);
}

EXPORTED long syscall(long number, ...)
{
    va_list rest;
    va_start(rest, number);
    long arg[6];
    for (size_t i = 0; i < COUNT_OF(arg); i++)
        arg[i] = va_arg(rest, long);
    va_end(rest);
    note_if_dormant(number, arg);
    return NEXT(syscall)(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* Strict mode is kept as an empty program, which leaves every verdict to the kernel. */
static long copy_filter(const struct call *call, struct filter **copy)
{
    struct sock_fprog program = {0};
    bool is_strict = call->nr == SYS_prctl ? call->arg[1] == SECCOMP_MODE_STRICT
                                           : (int)call->arg[0] == SECCOMP_SET_MODE_STRICT;
    if (!is_strict && !user_read(&program, call->arg[2]))
        return -EFAULT;
    if (!is_strict && (!program.len || program.len > BPF_MAXINSNS))
        return -EINVAL;
    size_t bytes = program.len * sizeof(struct sock_filter);
    *copy = memory_take(sizeof **copy + bytes);
    if (!*copy)
        return -ENOMEM;
    **copy = (struct filter){call->self->filter, program.len};
    return user_copy((*copy)->code, program.filter, bytes) ? 0 : program.filter ? -EFAULT : -EINVAL;
}

/* Returns whether it was confined already, or an error. */
static long confine(int tid)
{
    struct thread *thread = thread_find_locked(tid);
    if (!thread)
        return true;
    struct carrier *home = task_bind(&thread->task);
    bool is_confined = home && load_acquire(&home->restricted),
         was_told = thread->bind_reasons & 1 << BIND_SECCOMP;
    if (was_told) {
        lock_release(&thread->task.lock);
        return is_confined;
    }
    if (home) {
        thread_confine(thread);
        store_relaxed(&thread->direct, ALL_SIGNALS);
    }
    thread_settle_binding(thread, BIND_SECCOMP, true);
    return home ? false : -ENOMEM;
}

static long confine_all(struct thread *self)
{
    for (bool all = false; !all;) {
        all = true;
        for_each_task (task) {
            long confined = confine(load_relaxed(&task->tid));
            if (confined < 0)
                return confined;
            all &= confined;
        }
        mask_sync_carrier(self);
        if (!all)
            kernel_wait(&(uint32_t){0}, 0, clock_now() + 100 * MICROSECOND);
    }
    if (!load_relaxed(&runtime.stopping)) {
        descriptors_disarm(KIND_UNKNOWN);
        runtime_stop();
    }
    return 0;
}

static void give_to_all(const struct filter *filter)
{
    for_each_task (task) {
        struct thread *thread = thread_find_locked(load_relaxed(&task->tid));
        if (!thread)
            continue;
        store_release(&thread->filter, filter);
        thread->bind_reasons &= ~(1 << BIND_NO_NEW_PRIVILEGES); /* every kernel thread has that now */
        lock_release(&thread->task.lock);
    }
}

static long install(struct call *call, const struct filter *filter)
{
    struct thread *self = call->self;
    bool is_for_all = call->nr == SYS_seccomp && call->arg[1] & SECCOMP_FILTER_FLAG_TSYNC;
    long result = 0;
    if (is_for_all) {
        filters.are_harmless &= filter_allows_runtime(filter);
        store_ordered(&filters.cover_all, true);
        result = filters.are_harmless ? 0 : confine_all(self);
    } else if (filter_allows_runtime(filter)) {
        result = thread_bind(self, BIND_THREAD_SETTING) ? 0 : -ENOMEM;
    } else {
        result = LESSER(confine(self->task.tid), 0);
        mask_sync_carrier(self);
    }
    result = result ? result : call_quick(call);
    if (result < 0 || (result && !(call->arg[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        return result;
    if (is_for_all)
        give_to_all(filter);
    else
        store_release(&self->filter, filter);
    return result;
}

long on_seccomp(struct call *call)
{
    struct filter *filter;
    if (!installs_filter(call->nr, call->arg))
        return call_quick(call);
    if (thread_is_alone())
        shim_stop_and_call(call, OWN_FILTER);
    long result = copy_filter(call, &filter);
    if (result)
        return result;
    if (exchange(&filters.lock.held, 1)) { /* its holder may be waiting for this task to move */
        task_yield();
        return RESTART_ALWAYS;
    }
    result = install(call, filter);
    lock_release(&filters.lock);
    return result;
}
