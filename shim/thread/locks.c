/* libc's lock functions, wrapped by name.
 *
 * glibc writes the owner's tid into a lock without any system call. The kernel and other processes read it
 * there in a robust, PI or process-shared lock, so for those the task is bound, and glibc sees its carrier's
 * tid until the function returns. No longer: recursive locks that are already held carry the task's own. */
#include "shim/libc.h"
#include "shim/seed.h"
#include "shim/thread/bind.h"

/* glibc's mutex kinds. */
enum {
    KIND_CHECKS_OWNER = 1 | 2,
    KIND_ADAPTIVE = 3,
    KIND_ROBUST = 16,
    KIND_PI = 32,
    KIND_SHARED = 128,
    KIND_NO_ELISION = 512
};

enum need { NEEDS_NOTHING, NEEDS_REAL_TID, NEEDS_OWN_KERNEL_THREAD };

/* NOLINTBEGIN: glibc's names. These handlers run in a cancellation, without an unwinder of the shim's own. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int);
/* NOLINTEND */

static inline bool is_plain_mutex(const pthread_mutex_t *mutex)
{
    return !(load_relaxed(&mutex->__data.__kind) & (KIND_ROBUST | KIND_PI | KIND_SHARED)) &&
           load_relaxed(&libc.has_plain_locks);
}

static inline bool is_plain_rwlock(const pthread_rwlock_t *rwlock)
{
    return !rwlock->__data.__shared && load_relaxed(&libc.has_plain_locks);
}

static enum need need_of_mutex(const pthread_mutex_t *mutex)
{
    int kind = load_relaxed(&mutex->__data.__kind), type = kind & KIND_CHECKS_OWNER;
    if (kind & KIND_PI)
        return NEEDS_OWN_KERNEL_THREAD;
    return kind & KIND_ROBUST || (kind & KIND_SHARED && type && type != KIND_ADAPTIVE) ? NEEDS_REAL_TID
                                                                                       : NEEDS_NOTHING;
}

static enum need need_of_rwlock(const pthread_rwlock_t *rwlock)
{
    return rwlock->__data.__shared ? NEEDS_REAL_TID : NEEDS_NOTHING;
}

long on_shim_bind(struct call *call)
{
    return thread_bind(call->self, BIND_LOCK) ? 0 : -EAGAIN;
}

static int *tid_field(const struct thread *thread)
{
    return (int *)(thread->task.tls + libc.tid_offset);
}

/* Returns the thread, if its tid has been swapped. The main thread's is real already. */
static struct thread *begin(enum need need)
{
    struct thread *self = load_relaxed(&is_green) ? thread_self() : NULL;
    if (!self || !self->task.tid)
        return NULL;
    if (runtime.seeded)
        enter_shim(SYS_shim_switch, 0);
    if (need == NEEDS_NOTHING || (need == NEEDS_REAL_TID && thread_is_main(self)))
        return NULL;
    if (!self->keeps_own_tid && !(self->bind_reasons & 1 << BIND_LOCK))
        self->keeps_own_tid = enter_shim(SYS_shim_bind, 0);
    if (self->keeps_own_tid)
        return NULL;
    self->real_tid_depth++;
    store_relaxed(tid_field(self), self->task.home->tid);
    return self;
}

static void end(void *swapped)
{
    struct thread *self = swapped;
    if (self && !--self->real_tid_depth)
        store_relaxed(tid_field(self), self->task.tid);
}

#define WRAP_CAREFUL(name, type, parameters, arguments)                                                      \
    static NOINLINE int careful_##name parameters                                                            \
    {                                                                                                        \
        struct _pthread_cleanup_buffer cleanup;                                                              \
        _pthread_cleanup_push(&cleanup, end, begin(need_of_##type(lock)));                                   \
        int result = NEXT(name) arguments;                                                                   \
        _pthread_cleanup_pop(&cleanup, true);                                                                \
        if (runtime.seeded)                                                                                  \
            enter_shim(SYS_shim_switch, 0);                                                                  \
        return result;                                                                                       \
    }

/* A second jump would add a fifth to the cost of an uncontended mutex, so these two do what glibc would. With
 * one thread, glibc needs no atomics and is faster. */
static inline bool is_simple(const pthread_mutex_t *mutex)
{
    int kind = load_relaxed(&mutex->__data.__kind) & ~KIND_NO_ELISION;
    return (!kind || kind == KIND_ADAPTIVE) && load_relaxed(&is_green) && libc.has_simple_mutex;
}

static inline bool lock_at_once(pthread_mutex_t *mutex)
{
    int unlocked = 0;
    if (!is_simple(mutex) || !compare_swap(&mutex->__data.__lock, &unlocked, 1))
        return false;
    mutex->__data.__owner = cpu_tls_int(libc.tid_offset);
    mutex->__data.__nusers++;
    return true;
}

static inline bool unlock_at_once(pthread_mutex_t *mutex)
{
    int without_waiters = 1;
    if (!is_simple(mutex))
        return false;
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    if (likely(compare_swap(&mutex->__data.__lock, &without_waiters, 0)))
        return true;
    mutex->__data.__nusers++;
    return false;
}

#define WRAP(name, type, parameters, arguments, is_done)                                                     \
    WRAP_CAREFUL(name, type, parameters, arguments)                                                          \
    EXPORTED int name parameters                                                                             \
    {                                                                                                        \
        if (likely(is_done))                                                                                 \
            return 0;                                                                                        \
        return likely(is_plain_##type(lock)) ? libc.name arguments : careful_##name arguments;               \
    }

#define WRAP_PLAIN(name, type) WRAP(name, type, (pthread_##type##_t * lock), (lock), false)
#define WRAP_TIMED(name, type)                                                                               \
    WRAP(name, type, (pthread_##type##_t * lock, const struct timespec *until), (lock, until), false)
#define WRAP_CLOCKED(name, type)                                                                             \
    WRAP(name, type, (pthread_##type##_t * lock, clockid_t clock, const struct timespec *until),             \
         (lock, clock, until), false)

WRAP(pthread_mutex_lock, mutex, (pthread_mutex_t * lock), (lock), lock_at_once(lock))
WRAP(pthread_mutex_unlock, mutex, (pthread_mutex_t * lock), (lock), unlock_at_once(lock))
WRAP_PLAIN(pthread_mutex_trylock, mutex)
WRAP_TIMED(pthread_mutex_timedlock, mutex)
WRAP_CLOCKED(pthread_mutex_clocklock, mutex)
WRAP_PLAIN(pthread_rwlock_rdlock, rwlock)
WRAP_PLAIN(pthread_rwlock_wrlock, rwlock)
WRAP_PLAIN(pthread_rwlock_trywrlock, rwlock)
WRAP_PLAIN(pthread_rwlock_unlock, rwlock)
WRAP_TIMED(pthread_rwlock_timedrdlock, rwlock)
WRAP_TIMED(pthread_rwlock_timedwrlock, rwlock)
WRAP_CLOCKED(pthread_rwlock_clockrdlock, rwlock)
WRAP_CLOCKED(pthread_rwlock_clockwrlock, rwlock)

/* glibc hides a futex's spurious wake-ups, so a seed injects them here. */
#define WRAP_WAIT(name, parameters, arguments)                                                               \
    WRAP_CAREFUL(name, mutex, parameters, arguments)                                                         \
    EXPORTED int name parameters                                                                             \
    {                                                                                                        \
        if (likely(is_plain_mutex(lock)))                                                                    \
            return libc.name arguments;                                                                      \
        if (!runtime.seeded || !enter_shim(SYS_shim_switch, SEED_MAY_WAKE))                                  \
            return careful_##name arguments;                                                                 \
        int error = pthread_mutex_unlock(lock);                                                              \
        return error ? error : pthread_mutex_lock(lock);                                                     \
    }

WRAP_WAIT(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *lock), (condition, lock))
WRAP_WAIT(pthread_cond_timedwait,
          (pthread_cond_t * condition, pthread_mutex_t *lock, const struct timespec *until),
          (condition, lock, until))
WRAP_WAIT(pthread_cond_clockwait,
          (pthread_cond_t * condition, pthread_mutex_t *lock, clockid_t clock, const struct timespec *until),
          (condition, lock, clock, until))
