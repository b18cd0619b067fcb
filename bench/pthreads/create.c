/* Nanoseconds to create and join a thread, THREADS at a time. */
#include "bench/harness/harness.h"

static pthread_t *threads;

static void *add_one(void *number)
{
    return (void *)((long)number + 1);
}

static void create_and_join(void)
{
    for (int i = 0; i < thread_count; i++)
        threads[i] = start_thread(add_one, i);
    for (int i = 0; i < thread_count; i++) {
        void *result;
        CHECK(pthread_join(threads[i], &result) == 0 && (long)result == i + 1);
    }
}

int main(int argc, char **argv)
{
    parse_arguments(argc, argv);
    threads = allocate(thread_count, sizeof *threads);
    print_figure(time_loop(create_and_join) / thread_count);
}
