/* Another preload that wraps mutexes, as profilers do. It prints how many it saw locked. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_long locks;

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static _Atomic(typeof(pthread_mutex_lock) *) next;
    if (!next)
        next = (typeof(pthread_mutex_lock) *)dlsym(RTLD_NEXT, "pthread_mutex_lock");
    locks++;
    return next(mutex);
}

__attribute__((destructor)) static void print_count(void)
{
    printf("locks: %ld\n", (long)locks);
}
