#include "cli/harness/job.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/binary.h"
#include "cli/harness/keeper.h"
#include "cli/harness/progress.h"
#include "cli/harness/tree.h"

/* A watcher looks often at first, to see something of a short job, and then at its leisure. Looking may
 * take only a small share of a CPU, or it would disturb what is measured. */
static const double first_pause = 0.002, longest_pause = 0.1, watching_share = 0.02;

static const double terminate_pause = 0.02;
static const double grace_after_signal = 2;

static bool receive_news(struct job *job)
{
    struct job_news news;
    if (TEMP_FAILURE_RETRY(read(job->pipe, &news, sizeof news)) == sizeof news) {
        job->news = news;
        return true;
    }
    if (!job->news.exited) /* someone killed the keeper */
        job->news.status = job->news.last_status = W_EXITCODE(0, SIGKILL);
    job->news.exited = job->news.over = true;
    return false;
}

static pid_t fork_keeper(const struct job_spec *spec, const int ends[2])
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), keeper = fork();
    if (keeper == 0) {
        close(ends[0]);
        keeper_main(spec, parent, ends[1]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return keeper;
}

bool job_start(struct job *job, const struct job_spec *spec, struct failure *failure)
{
    int ends[2];
    *job = (struct job){0};
    if (harness_interrupted() || pipe2(ends, O_CLOEXEC) != 0)
        return fail(failure, NULL, "cannot make a pipe: %s", g_strerror(errno));
    pid_t keeper = fork_keeper(spec, ends);
    close(ends[1]);
    if (keeper < 0) {
        close(ends[0]);
        return fail(failure, NULL, "cannot fork: %s", g_strerror(errno));
    }
    *job = (struct job){.keeper = keeper, .pipe = ends[0]};
    receive_news(job);
    if (!*job->news.start_error)
        return true;
    job_end(job);
    g_autofree char *cause = binary_missing_interpreter(spec->argv[0]);
    return fail(failure, NULL, "cannot run %s: %s", spec->argv[0], cause ?: job->news.start_error);
}

void job_poll(struct job *job, double seconds)
{
    struct pollfd news = {.fd = job->pipe, .events = POLLIN};
    progress_draw();
    for (int wait = (int)ceil(MAX(seconds, 0) * 1000); !job->news.over && poll(&news, 1, wait) > 0; wait = 0)
        receive_news(job);
}

bool job_wait(struct job *job, double limit, bool (*keep_waiting)(void *), void *context)
{
    double deadline = harness_now() + limit, pause = first_pause;
    for (;;) {
        job_poll(job, MIN(pause, deadline - harness_now()));
        if (job->news.exited)
            return true;
        double before = harness_now();
        if (before >= deadline || harness_interrupted() || (keep_waiting && !keep_waiting(context)))
            return false;
        pause = MAX(MIN(2 * pause, longest_pause), MIN((harness_now() - before) / watching_share, 1));
    }
}

static void terminate_new(const struct job *job, bool roots_only, GHashTable *told)
{
    g_autoptr(GArray) tree = tree_list(job->keeper);
    for (guint i = 0; i < tree->len; i++) {
        const struct process *process = &g_array_index(tree, struct process, i);
        if ((!roots_only || process->parent == job->keeper) &&
            g_hash_table_add(told, GINT_TO_POINTER(process->pid)))
            kill(process->pid, SIGTERM);
    }
}

/* A daemon stops its own children, so at first only the roots of the tree are told, with each orphan that
 * becomes one. The rest are told at half time, in case a wrapper keeps the signal to itself. */
bool job_terminate(struct job *job, double limit)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    double start = harness_now();
    while (!job->news.over) {
        double waited = harness_now() - start;
        if (waited > (harness_interrupted() ? MIN(limit, grace_after_signal) : limit))
            return false;
        terminate_new(job, waited < limit / 2, told);
        job_poll(job, terminate_pause);
    }
    return true;
}

void job_end(struct job *job)
{
    if (!job->keeper)
        return;
    if (!job->news.over)
        kill(job->keeper, KEEPER_KILL_SIGNAL);
    while (receive_news(job))
        continue;
    close(job->pipe);
    TEMP_FAILURE_RETRY(waitpid(job->keeper, NULL, 0));
    job->keeper = 0;
}

bool job_succeeded(const struct job *job, const struct job_spec *spec, const char *what, double limit,
                   struct failure *failure)
{
    if (!job->news.exited)
        return fail(failure, spec->output, "%s did not finish within %g s", what, limit);
    if (job->news.status == 0)
        return true;
    g_autofree char *ending = job_describe_status(job->news.status);
    return fail(failure, spec->output, "%s %s", what, ending);
}

bool job_run(const struct job_spec *spec, const char *what, double limit, struct failure *failure)
{
    g_auto(Job) job = {0};
    if (!job_start(&job, spec, failure))
        return false;
    job_wait(&job, limit, NULL, NULL);
    return job_succeeded(&job, spec, what, limit, failure);
}

char *job_describe_status(int status)
{
    if (WIFEXITED(status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    return name ? g_strdup_printf("was killed by SIG%s", name)
                : g_strdup_printf("was killed by signal %d", WTERMSIG(status));
}
