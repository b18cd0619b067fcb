#include "cli/inspect/proc.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

static char *file_text(const char *path)
{
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static long leading_number(char *text)
{
    long number = text ? strtol(text, NULL, 10) : 0;
    g_free(text);
    return number;
}

char *proc_text(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return file_text(path);
}

char *proc_status(int pid, const char *field)
{
    g_autofree char *status = proc_text(pid, "status");
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *line = status ? strstr(status, label) : NULL;
    if (!line)
        return NULL;
    const char *value = line + strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

long proc_status_number(int pid, const char *field)
{
    return leading_number(proc_status(pid, field));
}

char *proc_variable(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    g_autofree char *all = NULL;
    size_t size;
    if (!g_file_get_contents(path, &all, &size, NULL))
        return NULL;
    for (const char *entry = all; entry < all + size; entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, prefix))
            return g_strdup(entry + strlen(prefix));
    return NULL;
}

int proc_inner_tid(int tid)
{
    g_autofree char *tids = proc_status(tid, "NSpid");
    const char *last = tids ? strrchr(tids, '\t') : NULL;
    return last ? (int)strtol(last, NULL, 10) : 0;
}

GHashTable *proc_outer_tids(int pid)
{
    if (!proc_inner_tid(pid))
        return NULL;
    GHashTable *outer = g_hash_table_new(NULL, NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        int tid = (int)strtol(name, NULL, 10);
        g_hash_table_insert(outer, GINT_TO_POINTER(proc_inner_tid(tid)), GINT_TO_POINTER(tid));
    }
    return outer;
}

uint64_t proc_cpu_time(int tid)
{
    return leading_number(proc_text(tid, "schedstat"));
}

long proc_ptrace_scope(void)
{
    return leading_number(file_text("/proc/sys/kernel/yama/ptrace_scope"));
}

/* The kernel gives root the files of a process that is not dumpable. */
static bool is_dumpable(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    struct stat status;
    return stat(path, &status) != 0 || status.st_uid == getuid();
}

char *proc_explain_refusal(int pid)
{
    static const char remedy[] = "run as root or with CAP_SYS_PTRACE";
    long owner = proc_status_number(pid, "Uid"), scope = proc_ptrace_scope();
    if (scope >= 3)
        return g_strdup("kernel.yama.ptrace_scope is 3, which forbids it to everyone until the next boot");
    if (geteuid() == 0)
        return g_strdup(
            "even root needs CAP_SYS_PTRACE (in a container, --cap-add SYS_PTRACE), and the consent "
            "of seccomp, AppArmor or SELinux");
    if (owner != getuid())
        return g_strdup_printf("it belongs to uid %ld and you are uid %u; %s", owner, getuid(), remedy);
    if (!is_dumpable(pid))
        return g_strdup_printf("it has changed its credentials or made itself not dumpable; %s", remedy);
    if (scope > 0)
        return g_strdup_printf("kernel.yama.ptrace_scope is %ld; %s, or set that to 0", scope, remedy);
    return g_strdup_printf("it has a group or a capability that you lack, or a sandbox forbids it; %s",
                           remedy);
}
