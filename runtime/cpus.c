#include "runtime/cpus.h"

#include "runtime/arch/x86_64/syscall.h"
#include "runtime/text.h"

enum { MOST_CPUS = 8192 };

static uint32_t allowed_cpus(void)
{
    uint64_t set[MOST_CPUS / 64] = {0};
    long bytes = sys(sched_getaffinity, 0, sizeof set, set);
    uint32_t count = 0;
    for (long i = 0; i < bytes / 8; i++)
        for (uint64_t bits = set[i]; bits; bits &= bits - 1)
            count++;
    return GREATER(count, 1U);
}

/* Reads up to two numbers from a file in `folder`. Both "max" and "-1", which mean no limit, read as none. */
static int read_numbers(struct text folder, const char *name, uint64_t numbers[2])
{
    char content[64];
    text_add(&folder, name);
    text_read_file(folder.start, content, sizeof content);
    const char *rest = text_parse_number(content, &numbers[0]);
    return !rest ? 0 : *rest == ' ' && text_parse_number(rest + 1, &numbers[1]) ? 2 : 1;
}

static uint32_t quota_of(struct text folder)
{
    uint64_t quota[2], period[2];
    if (read_numbers(folder, "/cpu.max", quota) == 2)
        period[0] = quota[1];
    else if (!read_numbers(folder, "/cpu.cfs_quota_us", quota) ||
             !read_numbers(folder, "/cpu.cfs_period_us", period))
        return MOST_CPUS;
    return period[0] ? (uint32_t)LESSER((quota[0] + period[0] - 1) / period[0], (uint64_t)MOST_CPUS)
                     : MOST_CPUS;
}

/* The tightest quota from a group up to the root of its hierarchy. */
static uint32_t quota_along(const char *root, const char *hierarchy, const char *group, size_t length)
{
    uint32_t cpus = MOST_CPUS;
    for (size_t end = 0; end <= length; end++) {
        if (end < length && group[end] != '/')
            continue;
        char path[512];
        struct text folder = TEXT_IN(path);
        text_add(&folder, root);
        text_add(&folder, hierarchy);
        text_add_bytes(&folder, group, end);
        uint32_t quota = quota_of(folder);
        cpus = LESSER(cpus, quota);
    }
    return cpus;
}

/* Its lines are "0::/group" for version 2, and such as "4:cpu,cpuacct:/group" for version 1. */
uint32_t cgroup_cpu_quota(const char *membership, const char *root)
{
    uint32_t cpus = MOST_CPUS;
    for (const char *line = membership, *end; *line; line = *end ? end + 1 : end) {
        const char *controllers = NULL, *group = NULL;
        for (end = line; *end && *end != '\n'; end++)
            if (*end == ':' && !group)
                *(controllers ? &group : &controllers) = end + 1;
        if (!group ||
            !(*controllers == ':' || text_after(controllers, "cpu:") || text_after(controllers, "cpu,")))
            continue;
        uint32_t quota = quota_along(root, *controllers == ':' ? "" : "/cpu", group, end - group);
        cpus = LESSER(cpus, quota);
    }
    return GREATER(cpus, 1U);
}

uint32_t usable_cpus(void)
{
    char membership[2048];
    text_read_file("/proc/self/cgroup", membership, sizeof membership);
    uint32_t allowed = allowed_cpus(), quota = cgroup_cpu_quota(membership, "/sys/fs/cgroup");
    return LESSER(allowed, quota);
}
