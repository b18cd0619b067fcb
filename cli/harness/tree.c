#include "cli/harness/tree.h"

#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STAT_STATE = 3, STAT_PPID = 4, STAT_CUTIME = 16, STAT_CSTIME = 17, STAT_THREADS = 20, STAT_RSS = 24 };

static bool read_process(pid_t pid, struct process *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *line = NULL;
    char *cursor = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    if (!cursor || strlen(cursor) < strlen(") S "))
        return false;
    cursor += strlen(") S");
    long field[STAT_RSS + 1];
    for (int i = STAT_STATE + 1; i <= STAT_RSS; i++)
        field[i] = strtol(cursor, &cursor, 10);
    *process = (struct process){.pid = pid,
                                .parent = field[STAT_PPID],
                                .threads = field[STAT_THREADS],
                                .resident_pages = field[STAT_RSS],
                                .reaped_ticks = field[STAT_CUTIME] + field[STAT_CSTIME]};
    return true;
}

static GArray *all_processes(void)
{
    GArray *all = g_array_new(false, false, sizeof(struct process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    struct process process;
    for (const char *name; proc && (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name) && read_process(atoi(name), &process))
            g_array_append_val(all, process);
    return all;
}

static void append_children(GArray *tree, const GArray *all, pid_t parent)
{
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, struct process, i).parent == parent)
            g_array_append_val(tree, g_array_index(all, struct process, i));
}

GArray *tree_list(pid_t root)
{
    g_autoptr(GArray) all = all_processes();
    GArray *tree = g_array_new(false, false, sizeof(struct process));
    append_children(tree, all, root);
    for (guint i = 0; i < tree->len; i++)
        append_children(tree, all, g_array_index(tree, struct process, i).pid);
    return tree;
}

/* The clock is exact where /proc counts in ticks, and it includes threads that have ended. */
static double own_cpu_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct tree_usage tree_usage(pid_t root)
{
    struct tree_usage usage = {0};
    struct process top;
    long ticks = read_process(root, &top) ? top.reaped_ticks : 0;
    g_autoptr(GArray) tree = tree_list(root);
    for (guint i = 0; i < tree->len; i++) {
        const struct process *process = &g_array_index(tree, struct process, i);
        usage.cpu_seconds += own_cpu_seconds(process->pid);
        usage.resident_bytes += (double)process->resident_pages * getpagesize();
        usage.threads += process->threads;
        ticks += process->reaped_ticks;
    }
    usage.cpu_seconds += (double)ticks / (double)sysconf(_SC_CLK_TCK);
    return usage;
}
