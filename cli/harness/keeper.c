#include "cli/harness/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/harness/tree.h"

/* A process that has become another user's, or that is stuck in the kernel, may never die. */
enum { KILL_ATTEMPTS = 1000, KILL_PAUSE_NS = 10 * 1000 * 1000 };

static struct {
    int pipe;
    pid_t first;
    double started;
    struct job_news news;
} keeper;

static void send_news(void)
{
    /* The write fails only if the parent is dead, and then the kill signal is on its way. */
    ssize_t written G_GNUC_UNUSED = write(keeper.pipe, &keeper.news, sizeof keeper.news);
}

_Noreturn static void fail_to_start(const char *cause)
{
    g_strlcpy(keeper.news.start_error, cause, sizeof keeper.news.start_error);
    send_news();
    _exit(1);
}

static int open_log(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_to_start(g_strdup_printf("%s: %s", path, g_strerror(errno)));
    return fd;
}

/* Some daemons signal their whole process group, so each job leads its own. */
static void prepare_child(void *cpus)
{
    sigset_t none;
    sigemptyset(&none);
    setsid();
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (cpus)
        sched_setaffinity(0, sizeof(cpu_set_t), cpus);
}

static void start_program(const struct job_spec *spec)
{
    int output = open_log(spec->output);
    int errors = spec->errors ? open_log(spec->errors) : output;
    GError *error = NULL;
    keeper.started = harness_now();
    if (!g_spawn_async_with_fds(NULL, spec->argv, spec->environment,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                                (void *)spec->cpus, &keeper.first, -1, output, errors, &error))
        fail_to_start(error->code == G_SPAWN_ERROR_NOENT   ? g_strerror(ENOENT)
                      : error->code == G_SPAWN_ERROR_ACCES ? g_strerror(EACCES)
                                                           : error->message);
    send_news();
}

/* Says whether any process is left. */
static bool reap(void)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        keeper.news.last_status = status;
        if (pid != keeper.first || keeper.news.exited)
            continue;
        keeper.news.exited = true;
        keeper.news.status = status;
        keeper.news.seconds = harness_now() - keeper.started;
        send_news();
    }
    return pid == 0;
}

static void kill_tree(const sigset_t *wakers)
{
    for (int attempt = 0; attempt < KILL_ATTEMPTS && reap(); attempt++) {
        g_autoptr(GArray) tree = tree_list(getpid());
        for (guint i = 0; i < tree->len; i++)
            kill(g_array_index(tree, struct process, i).pid, SIGKILL);
        sigtimedwait(wakers, NULL, &(struct timespec){.tv_nsec = KILL_PAUSE_NS});
    }
}

void keeper_main(const struct job_spec *spec, pid_t parent, int pipe)
{
    keeper.pipe = pipe;
    setsid();
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, KEEPER_KILL_SIGNAL);
    if (getppid() != parent)
        _exit(1);
    start_program(spec);

    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, KEEPER_KILL_SIGNAL);
    while (reap() && sigwaitinfo(&wakers, NULL) != KEEPER_KILL_SIGNAL)
        continue;
    kill_tree(&wakers);

    keeper.news.over = true;
    getrusage(RUSAGE_CHILDREN, &keeper.news.usage);
    send_news();
    _exit(0);
}
