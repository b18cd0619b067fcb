/* The state of the whole process. It is exported as `greenshim_state`, where a reader in another process
 * starts from. Raise STATE_LAYOUT with any change to a structure that can be reached from it. */
#pragma once

#include "runtime/counters.h"

#define STATE_SYMBOL "greenshim_state"
#define STATE_MAGIC "greenshim"
enum { STATE_LAYOUT = 1, CALL_NUMBERS = 512 };

#define MODES(X)                                                                                             \
    X(MODE_DORMANT, "dormant") /* one kernel thread, and ready to go green */                                \
    X(MODE_GREEN, "green")                                                                                   \
    X(MODE_NATIVE, "native") /* for good */

/* The third column: whether the threads that such a task creates inherit the state, and so are bound too. */
#define BIND_REASONS(X)                                                                                      \
    X(BIND_NONE, "", false)                                                                                  \
    X(BIND_SCHEDULING, "affinity or priority", true)                                                         \
    X(BIND_CREDENTIALS, "credentials", true)                                                                 \
    X(BIND_NO_NEW_PRIVILEGES, "no_new_privs", true)                                                          \
    X(BIND_NAMESPACES, "unshare or setns", true)                                                             \
    X(BIND_SECCOMP, "seccomp", true)                                                                         \
    X(BIND_THREAD_SETTING, "per-thread kernel setting", true)                                                \
    X(BIND_LOCK, "robust, PI or process-shared lock", false)                                                 \
    X(BIND_TIMER, "per-thread timer or signal owner", false)                                                 \
    X(BIND_TRACING, "ptrace or perf events", false)                                                          \
    X(BIND_IO_URING, "io_uring", false)                                                                      \
    X(BIND_PARENT_DEATH, "parent-death signal", false)

#define FIRST_COLUMN(first, ...) first,
enum mode { MODES(FIRST_COLUMN) };
enum bind_reason { BIND_REASONS(FIRST_COLUMN) BIND_REASON_COUNT };

struct state {
    char magic[12];
    uint32_t layout;
    char version[16];
    uint32_t thread_size, carrier_size, worker_size, runtime_size;
    struct runtime *runtime; /* its contents are valid in MODE_GREEN only */
    struct task_table *task_table;

    uint8_t mode;
    bool has_net; /* Syscall User Dispatch catches the sites that are not patched */
    bool was_green;
    int pid;
    uint32_t patched_sites, unpatched_sites;
    char reason[160]; /* why it is native */

    struct counters earlier OWN_LINE; /* from before the runtime last stopped */
    uint32_t most_kernel_threads;     /* likewise */
    uint64_t bound_tasks;
    uint64_t bound_by_reason[BIND_REASON_COUNT];
    uint64_t handoffs_by_call[CALL_NUMBERS]; /* retakes during a call included */
};

extern struct state state;

/* mode == MODE_GREEN, in a form that the entry can test. */
extern bool is_green;
