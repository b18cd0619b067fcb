/* The descendants of a process, as /proc shows them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent;
    long threads;
    long resident_pages;
    long reaped_ticks; /* CPU time of the children that it has waited for */
};

struct tree_usage {
    double cpu_seconds; /* of the living and of those that were waited for */
    double resident_bytes;
    long threads;
};

/* An array of struct process, parents first, without the root. */
GArray *tree_list(pid_t root);

/* The sum over the descendants. The root's own use is left out. */
struct tree_usage tree_usage(pid_t root);
