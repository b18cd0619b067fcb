/* Starting threads, always with default attributes. */
#include "harness.h"

#include <alloca.h>
#include <err.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

static pthread_t *idlers;
static int idler_count;
static sem_t idler_began, idlers_released;

void *allocate(size_t count, size_t size)
{
    void *memory;
    CHECK(posix_memalign(&memory, CACHE_LINE, count * size) == 0);
    return memset(memory, 0, count * size);
}

pthread_t start_thread(void *(*function)(void *), long argument)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, function, (void *)argument);
    if (error)
        errx(1, "pthread_create: %s", strerror(error));
    return thread;
}

static void *idle(void *stack_bytes)
{
    if (stack_bytes)
        explicit_bzero(alloca((size_t)stack_bytes), (size_t)stack_bytes);
    CHECK(sem_post(&idler_began) == 0);
    CHECK(sem_wait(&idlers_released) == 0);
    return &idlers;
}

void start_idlers(int count, size_t stack_bytes_to_touch)
{
    if (count == 0)
        return;
    if (idler_count == 0)
        CHECK(sem_init(&idler_began, 0, 0) == 0 && sem_init(&idlers_released, 0, 0) == 0);
    idlers = reallocarray(idlers, idler_count + count, sizeof *idlers);
    CHECK(idlers);
    for (int i = 0; i < count; i++)
        idlers[idler_count++] = start_thread(idle, stack_bytes_to_touch);
    for (int i = 0; i < count; i++)
        CHECK(sem_wait(&idler_began) == 0);
}

void join_idlers(void)
{
    for (int i = 0; i < idler_count; i++)
        CHECK(sem_post(&idlers_released) == 0);
    for (int i = 0; i < idler_count; i++) {
        void *result;
        CHECK(pthread_join(idlers[i], &result) == 0 && result == &idlers);
    }
    free(idlers);
    idlers = NULL;
    idler_count = 0;
}
