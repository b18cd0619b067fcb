/* KiB per idle thread with a default stack, page tables and kernel stacks included. */
#include "bench/harness/harness.h"

#include <err.h>
#include <sys/param.h>
#include <unistd.h>

/* The threads start in batches, so as to stop before the machine runs out of process ids or memory. */
enum { BATCH = 1000, DEFAULT_MOST_KERNEL_THREADS = 12000, RESERVE_KIB = 1 << 20 };

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3)
        usage("THREADS [MOST_KERNEL_THREADS]");
    long wanted = parse_count(argv[1]);
    long most_kernel_threads = argc == 3 ? parse_count(argv[2]) : DEFAULT_MOST_KERNEL_THREADS;

    long before = memory_kib(getpid());
    for (long started = 0; started < wanted;) {
        long batch = MIN(BATCH, wanted - started);
        start_idlers(batch, 0);
        started += batch;
        if (kernel_threads(getpid()) > most_kernel_threads)
            errx(1, "%ld threads took more than %ld kernel threads", started, most_kernel_threads);
        if (available_memory_kib() < RESERVE_KIB)
            errx(1, "memory is running out at %ld threads", started);
    }
    long used = memory_kib(getpid()) - before;
    join_idlers();
    print_figure((double)used / wanted);
}
