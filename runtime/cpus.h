/* How many workers the process can keep busy. */
#pragma once

#include "runtime/base.h"

/* The CPUs that affinity and the cgroup's quota allow. */
uint32_t usable_cpus(void);

/* The quota in CPUs, rounded up, given the text of /proc/self/cgroup and where the cgroups are mounted. */
uint32_t cgroup_cpu_quota(const char *membership, const char *root);
