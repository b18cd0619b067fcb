/* What a process costs, as the kernel counts it. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { KERNEL_STACK_KIB = 16 };

static long read_field(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    CHECK(file);
    char line[256];
    do
        CHECK(fgets(line, sizeof line, file));
    while (strncmp(line, label, strlen(label)) != 0);
    fclose(file);
    return strtol(line + strlen(label), NULL, 10);
}

static long read_status(pid_t process, const char *label)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", process);
    return read_field(path, label);
}

long kernel_threads(pid_t process)
{
    return read_status(process, "Threads:");
}

long memory_kib(pid_t process)
{
    return read_status(process, "VmRSS:") + read_status(process, "VmPTE:") +
           kernel_threads(process) * KERNEL_STACK_KIB;
}

long available_memory_kib(void)
{
    return read_field("/proc/meminfo", "MemAvailable:");
}

void raise_file_limit(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}
