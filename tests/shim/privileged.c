/* Prints AT_SECURE, and the kernel's count of threads while many are alive. It is linked with the library,
 * since the loader ignores most of LD_PRELOAD in a privileged process. */
#include "tests/behaviour/check.h"

#include <sys/auxv.h>
#include <sys/stat.h>

enum { THREADS = 200 };

MAIN_CASE(count_threads)
{
    for (int i = 0; i < THREADS; i++)
        start(pause_forever);
    settle();
    struct stat tasks;
    OK(stat("/proc/self/task", &tasks));
    printf("%lu %s\n", getauxval(AT_SECURE), tasks.st_nlink < THREADS ? "green" : "native");
}
