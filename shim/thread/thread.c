/* A thread's identity, and its end. */
#include "shim/thread.h"

#include "runtime/futex.h"
#include "shim/libc.h"
#include "shim/patch/patch.h"
#include "shim/signal/signal.h"
#include "shim/start/start.h"
#include "shim/thread/filter.h"
#include "shim/thread/robust.h"
#include "shim/thread/stacks.h"
#include "shim/user.h"

#include <linux/futex.h>
#include <sys/mman.h>

static struct {
    bool has_main_exited;
    bool does_main_need_pool; /* the kernel holds state for it there, which would end with the runtime */
    int survivor;             /* the tid of a thread that was alive at the last look */
} threads;

void threads_init(struct thread *main, struct frame *frame)
{
    size_t size;
    threads = (typeof(threads)){0};
    filters_init();
    main->frame = frame;
    sys(prctl, PR_GET_NAME, main->task.name);
    sys(get_robust_list, 0, &main->robust_list, &size);
    if (sys(prctl, PR_GET_TID_ADDRESS, &main->clear_tid))
        main->clear_tid = (int *)(main->task.tls + libc.tid_offset);
    if ((uintptr_t)main->clear_tid - main->task.tls < PAGE_BYTES)
        libc.join_word_offset = (uintptr_t)main->clear_tid - main->task.tls;
}

static void free_scratch(struct thread *thread)
{
    if (thread->scratch)
        sys(munmap, thread->scratch, thread->scratch_size);
    thread->scratch = NULL;
    thread->scratch_size = 0;
}

void thread_forgotten(struct task *task)
{
    call_free_trap_stack(thread_of(task));
    free_scratch(thread_of(task));
}

void threads_release(void)
{
    struct thread *main = thread_self();
    sys(set_tid_address, main->clear_tid);
    for (uint32_t slot = 0; slot < task_table.slots; slot++)
        thread_forgotten(task_at(slot));
}

NOINLINE void *thread_scratch(struct thread *self, size_t size)
{
    if (size <= self->scratch_size)
        return self->scratch;
    size = ROUND_UP(2 * size, PAGE_BYTES);
    long start = self->scratch
                     ? sys(mremap, self->scratch, self->scratch_size, size, MREMAP_MAYMOVE)
                     : sys(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (sys_failed(start))
        return NULL;
    self->scratch_size = size;
    return self->scratch = (void *)start;
}

bool thread_is_alone(void)
{
    struct thread *self = thread_self();
    return thread_is_main(self) && !task_after(&self->task) && !self->filter && !threads.does_main_need_pool;
}

void thread_keep_carrier(const struct thread *self)
{
    carrier_self()->lasting = true;
    if (thread_is_main(self) && carrier_self()->role == CARRIER_POOL)
        threads.does_main_need_pool = true;
}

static struct carrier *carrier_with_tid(int tid)
{
    for_each_carrier (carrier)
        if (load_relaxed(&carrier->tid) == tid)
            return carrier;
    return NULL;
}

bool thread_is_carrier_tid(int tid)
{
    return tid > 0 && tid < TASK_FIRST_TID && carrier_with_tid(tid);
}

struct thread *thread_find_locked(int tid)
{
    struct task *task = task_find_locked(tid);
    if (task || tid <= 0 || tid >= TASK_FIRST_TID)
        return thread_of(task);
    struct carrier *carrier = carrier_with_tid(tid);
    task = carrier && carrier->role == CARRIER_BOUND ? load_relaxed(&carrier->task) : NULL;
    task = task ? task_find_locked(load_relaxed(&task->tid)) : NULL;
    if (!task || task->home == carrier)
        return thread_of(task);
    lock_release(&task->lock);
    return NULL;
}

static bool is_live(struct task *task)
{
    return task && !load_ordered(&thread_of(task)->is_exiting);
}

static bool is_any_live(void)
{
    if (is_live(task_find(load_relaxed(&threads.survivor))))
        return true;
    for (uint32_t slot = load_acquire(&task_table.slots); slot-- > 0;) {
        int tid = load_acquire(&task_at(slot)->tid);
        if (tid && is_live(task_at(slot))) {
            store_relaxed(&threads.survivor, tid);
            return true;
        }
    }
    return false;
}

long on_exit_thread(struct call *call)
{
    struct thread *self = call->self;
    self->mask = ALL_SIGNALS;
    robust_release(self);
    if (unlikely(self->scratch))
        free_scratch(self);
    if (unlikely(thread_is_main(self)))
        store_ordered(&threads.has_main_exited, true);
    store_ordered(&self->is_exiting, true);
    if (unlikely(load_ordered(&threads.has_main_exited)) && !is_any_live()) {
        call->nr = SYS_exit_group;
        on_exit_group(call);
    }
    if (unlikely(self->direct))
        mask_sync_carrier(self);
    task_exit();
}

void thread_exited(struct task *task)
{
    struct thread *thread = thread_of(task);
    if (unlikely(load_relaxed(&thread->pending)))
        queue_discard(thread, ALL_SIGNALS);
    if (unlikely(load_relaxed(&task->attention) & ATTEND_SHARED)) /* another must take that signal */
        router_refresh(true);
    if (thread->stack)
        stack_vacated(thread->stack);
    uint32_t *word = (uint32_t *)thread->clear_tid;
    if (!word)
        return;
    bool is_glibcs = (uintptr_t)word - task->tls == libc.join_word_offset;
    if (!user_store32(word, 0))
        return;
    futex_wake(word, 1, FUTEX_ANY_BITS);
    if (unlikely(!is_glibcs))
        sys(futex, word, FUTEX_WAKE, 1);
}

long on_gettid(struct call *call)
{
    return call->self->task.tid;
}

long on_set_tid_address(struct call *call)
{
    call->self->clear_tid = (int *)call->arg[0];
    return call->self->task.tid;
}

/* glibc gives up if its own registration fails, but copes with an area that the kernel never fills. */
long on_rseq(struct call *call)
{
    if (!patch_is_libc_wrapper(call->frame->rip))
        return -ENOSYS;
    libc_mark_no_rseq((void *)call->arg[0]);
    return 0;
}

long on_arch_prctl(struct call *call)
{
    switch ((int)call->arg[0]) {
    case ARCH_SET_FS: {
        long error = call_quick(call);
        if (!error)
            carrier_self()->tls = call->self->task.tls = call->arg[1];
        return error;
    }
    case ARCH_SET_GS:
        if (thread_is_alone())
            shim_stop_and_call(call, NULL);
        return -EPERM;
    case ARCH_GET_GS:
        return user_write(call->arg[1], &(uintptr_t){0}) ? 0 : -EFAULT;
    default:
        return call_quick(call);
    }
}
