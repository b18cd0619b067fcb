/* The tracer is a thread of its own that lets go by exiting. Unlike PTRACE_DETACH, that also works on a
 * thread that never stopped, and it is what happens if we are killed. */
#include "cli/inspect/halt.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { PATIENCE_US = 200000, POLL_US = 20 };

struct errand {
    int tid;
    void (*visit)(const struct user_regs_struct *, void *context);
    void *context;
};

/* WNOWAIT leaves a signal that the thread stopped for with the kernel, which delivers it afterwards. */
static int await_stop(int tid)
{
    for (gint64 deadline = g_get_monotonic_time() + PATIENCE_US; g_get_monotonic_time() < deadline;) {
        siginfo_t event = {0};
        if (waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return errno;
        if (event.si_pid)
            return 0;
        g_usleep(POLL_US);
    }
    return ETIMEDOUT;
}

static int stop(int tid, struct user_regs_struct *registers)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0 || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        return errno;
    int error = await_stop(tid);
    return error || ptrace(PTRACE_GETREGS, tid, NULL, registers) == 0 ? error : errno;
}

static void *run_errand(void *argument)
{
    const struct errand *errand = argument;
    struct user_regs_struct registers;
    int error = stop(errand->tid, &registers);
    if (!error)
        errand->visit(&registers, errand->context);
    return GINT_TO_POINTER(error);
}

int halt_and_visit(int tid, void (*visit)(const struct user_regs_struct *, void *context), void *context)
{
    sigset_t suspension, before; /* Ctrl-Z must not suspend us with the thread stopped */
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &before);
    struct errand errand = {tid, visit, context};
    GThread *tracer = g_thread_try_new("tracer", run_errand, &errand, NULL);
    int error = tracer ? GPOINTER_TO_INT(g_thread_join(tracer)) : EAGAIN;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
