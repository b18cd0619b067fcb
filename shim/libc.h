/* What the shim uses of libc: the functions that it wraps by name, and a few facts about its threads. */
#pragma once

#include "runtime/base.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* X(name, version): the version is NULL unless libc has an older function of that name with another layout.
 */
#define WRAPPED_FUNCTIONS(X)                                                                                 \
    X(_exit, NULL)                                                                                           \
    X(clock_getres, NULL)                                                                                    \
    X(clock_gettime, NULL)                                                                                   \
    X(prctl, NULL)                                                                                           \
    X(syscall, NULL)                                                                                         \
    X(pthread_create, NULL)                                                                                  \
    X(pthread_cond_clockwait, NULL)                                                                          \
    X(pthread_cond_timedwait, "GLIBC_2.3.2")                                                                 \
    X(pthread_cond_wait, "GLIBC_2.3.2")                                                                      \
    X(pthread_mutex_clocklock, NULL)                                                                         \
    X(pthread_mutex_lock, NULL)                                                                              \
    X(pthread_mutex_timedlock, NULL)                                                                         \
    X(pthread_mutex_trylock, NULL)                                                                           \
    X(pthread_mutex_unlock, NULL)                                                                            \
    X(pthread_rwlock_clockrdlock, NULL)                                                                      \
    X(pthread_rwlock_clockwrlock, NULL)                                                                      \
    X(pthread_rwlock_rdlock, NULL)                                                                           \
    X(pthread_rwlock_timedrdlock, NULL)                                                                      \
    X(pthread_rwlock_timedwrlock, NULL)                                                                      \
    X(pthread_rwlock_trywrlock, NULL)                                                                        \
    X(pthread_rwlock_unlock, NULL)                                                                           \
    X(pthread_rwlock_wrlock, NULL)

struct libc {
#define AS_POINTER(name, version) typeof(name) *name;
    WRAPPED_FUNCTIONS(AS_POINTER)
    bool is_resolved;
    bool has_simple_mutex; /* see libc_examine_mutex */
    bool has_plain_locks;  /* it is resolved, and no seed asks for a switch at each lock */
    void *clone, *version; /* two of libc's functions, as landmarks in its text */

    /* Of a thread's tid, and of the word that a joiner waits on, from its TLS pointer. */
    uint32_t tid_offset, join_word_offset;
};

extern struct libc libc;

void libc_resolve(void);

/* The function that a wrapper hides. The loader may call an allocator, and so a wrapper, before any
 * constructor. */
#define NEXT(name) (unlikely(!libc.is_resolved) ? libc_resolve() : (void)0, libc.name)

/* Finds the offsets. It takes the loader's lock. */
bool libc_learn_threads(void);

/* Finds whether a wrapper may take and free an uncontended mutex itself: not if a seed or another preloaded
 * library wants to see each call, nor if glibc elides locks. Call it after patch_thread_creation. */
void libc_examine_mutex(void);

/* Whether glibc's descriptor is the calling kernel thread's. In a child of vfork it is the parent's. */
bool libc_owns_thread(void);

/* Turns off glibc's restartable sequences, which belong to kernel threads. False if others have registered
 * one. */
bool libc_give_up_rseq(void);
void libc_mark_no_rseq(void *area);
