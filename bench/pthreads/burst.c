/* KiB that a process still holds SECONDS after a burst of threads has ended. */
#include "bench/harness/harness.h"

#include <unistd.h>

enum { STACK_BYTES_USED = 32 << 10 };

int main(int argc, char **argv)
{
    parse_arguments(argc, argv);
    long before = memory_kib(getpid());
    start_idlers(thread_count, STACK_BYTES_USED);
    join_idlers();
    struct timespec rest = to_timespec(duration_ns);
    CHECK(nanosleep(&rest, NULL) == 0);
    print_figure(memory_kib(getpid()) - before);
}
