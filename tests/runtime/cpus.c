#include "runtime/cpus.h"

#include "tests/runtime/harness.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UNLIMITED = 1000 };

static char root[] = "cgroups-XXXXXX";

static void make_root(void)
{
    cr_assert_not_null(mkdtemp(root));
    cr_assert_eq(chdir(root), 0);
    const char *folders[] = {"a", "a/b", "cpu", "cpu/a"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        cr_assert_eq(mkdir(folders[i], 0700), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    if (chdir("..") == 0)
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cpus, .init = make_root, .fini = remove_root, .timeout = TIME_LIMIT);

static void put(const char *path, const char *content)
{
    FILE *file = fopen(path, "w");
    cr_assert_not_null(file);
    fputs(content, file);
    fclose(file);
}

Test(cpus, quota_is_rounded_up)
{
    put("a/cpu.max", "150000 100000\n");
    cr_assert_eq(cgroup_cpu_quota("0::/a\n", "."), 2);
    put("a/cpu.max", "1000 100000\n");
    cr_assert_eq(cgroup_cpu_quota("0::/a", "."), 1);
}

Test(cpus, tightest_ancestor_counts)
{
    put("a/b/cpu.max", "max 100000\n");
    put("a/cpu.max", "500000 100000\n");
    cr_assert_eq(cgroup_cpu_quota("0::/a/b\n", "."), 5);
    put("cpu.max", "300000 100000\n");
    cr_assert_eq(cgroup_cpu_quota("0::/a/b\n", "."), 3);
    cr_assert_eq(cgroup_cpu_quota("0::/\n", "."), 3);
}

Test(cpus, version_1_is_read_for_the_cpu_controller_only)
{
    put("cpu/a/cpu.cfs_quota_us", "400000\n");
    put("cpu/a/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(cgroup_cpu_quota("5:memory:/b\n4:cpu,cpuacct:/a\n0::/\n", "."), 4);
    cr_assert_eq(cgroup_cpu_quota("4:cpu:/a\n", "."), 4);
    cr_assert_gt(cgroup_cpu_quota("4:cpuset:/a\n3:cpuacct:/a\n", "."), UNLIMITED);
    put("cpu/a/cpu.cfs_quota_us", "-1\n");
    cr_assert_gt(cgroup_cpu_quota("4:cpu:/a\n", "."), UNLIMITED);
}

Test(cpus, nonsense_sets_no_limit)
{
    put("a/cpu.max", "100000 0\n");
    const char *memberships[] = {"", "\n\n", "0", "0:", "0::", "0::/missing\n", "0::/a\n"};
    for (size_t i = 0; i < COUNT_OF(memberships); i++)
        cr_assert_gt(cgroup_cpu_quota(memberships[i], "."), UNLIMITED, "%s", memberships[i]);
}

Test(cpus, affinity_limits_the_count)
{
    cpu_set_t set;
    cr_assert_eq(sched_getaffinity(0, sizeof set, &set), 0);
    cr_assert_leq(usable_cpus(), (uint32_t)CPU_COUNT(&set));
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    cr_assert_eq(sched_setaffinity(0, sizeof set, &set), 0);
    cr_assert_eq(usable_cpus(), 1);
}
