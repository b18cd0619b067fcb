/* What /proc says of a process. Strings are for g_free, and NULL if there is no answer. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The contents of /proc/PID/NAME, without white space at either end. */
char *proc_text(int pid, const char *name);

/* One field of /proc/PID/status, such as "State"; and its leading number, or 0. */
char *proc_status(int pid, const char *field);
long proc_status_number(int pid, const char *field);

/* The value that a variable had when the process started. */
char *proc_variable(int pid, const char *name);

/* The tid by which a thread in another pid namespace knows itself; 0 for one in our own. */
int proc_inner_tid(int tid);

/* Maps the tids that a process in another pid namespace knows its kernel threads by to ours. NULL for a
 * process in our own. */
GHashTable *proc_outer_tids(int pid);

/* A kernel thread's CPU time in ns, or 0. */
uint64_t proc_cpu_time(int tid);

/* Yama's ptrace_scope; 0 without Yama. */
long proc_ptrace_scope(void);

/* Why the kernel has refused us this process's memory, and what would allow it. */
char *proc_explain_refusal(int pid);
