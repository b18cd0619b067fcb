#include "cli/bench/measure.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/load.h"
#include "cli/harness/evidence.h"
#include "cli/harness/progress.h"
#include "cli/harness/tree.h"

enum { MAX_OUTPUT_BYTES = 16 << 20 };

static const double stop_limit = 20;

/* A load can notice a daemon's death before the keeper does. */
static const double death_notice = 0.2;

struct run {
    const struct bench_plan *plan;
    const struct workload *workload;
    struct job_spec spec;
    struct job subject; /* the daemon, or the command that is timed */
    struct tree_usage peak;
    struct measurement *result;
    struct failure *failure;
};

static void put(struct run *run, const char *metric, double value)
{
    json_object_set_new(run->result->figures, metric, json_real(value));
}

static const cpu_set_t *cpus_of(const struct cpu_choice *choice)
{
    return choice->text ? &choice->set : NULL;
}

static struct tree_usage sample(struct run *run)
{
    struct tree_usage usage = tree_usage(run->subject.keeper);
    run->peak.resident_bytes = MAX(run->peak.resident_bytes, usage.resident_bytes);
    run->peak.threads = MAX(run->peak.threads, usage.threads);
    return usage;
}

static bool watch_subject(void *context)
{
    struct run *run = context;
    sample(run);
    return !daemon_is_dead(&run->subject, 0);
}

static bool read_figures(struct run *run, const char *command, const char *log)
{
    g_autoptr(GString) output = read_file_end(log, MAX_OUTPUT_BYTES);
    g_autofree char *text = g_utf8_make_valid(output->str, (gssize)output->len);
    json_object_clear(run->result->figures);
    g_autofree char *problem =
        load_read(command, text, run->plan->user_metrics, run->result->figures, &run->result->tool);
    run->result->served += number_at(run->result->figures, "requests");
    return !problem || fail(run->failure, log, "%s", problem);
}

static void put_cpu_time(struct run *run, double seconds)
{
    double requests = number_at(run->result->figures, "requests");
    put(run, "cpu_time", seconds);
    if (requests > 0)
        put(run, "cpu_per_request", seconds / requests);
}

static bool apply_load(struct run *run)
{
    const struct bench_plan *plan = run->plan;
    g_autofree char *log = scratch_path("load.log");
    struct job_spec spec = {SHELL_ARGV(run->workload->load), plan->environment, log, NULL,
                            cpus_of(&plan->load_cpus)};
    g_auto(Job) load = {0};
    double cpu_before = sample(run).cpu_seconds;
    if (!job_start(&load, &spec, run->failure))
        return false;
    job_wait(&load, plan->limit, watch_subject, run);
    double cpu_after = sample(run).cpu_seconds;

    bool good = job_succeeded(&load, &spec, "the load", plan->limit, run->failure) &&
                read_figures(run, run->workload->load, log);
    if (daemon_is_dead(&run->subject, good ? 0 : death_notice))
        return daemon_fail_dead(&run->subject, &run->spec, "under the load", run->failure);
    put(run, "wall_time", load.news.seconds);
    put_cpu_time(run, cpu_after - cpu_before);
    progress_step();
    return good;
}

static bool stop_daemon(struct run *run)
{
    int status = 0;
    run->result->killed = !daemon_stop(&run->subject, stop_limit, &status);
    if (!harness_interrupted() && (!WIFSIGNALED(status) || WTERMSIG(status) == SIGTERM))
        return true;
    g_autofree char *ending = job_describe_status(status);
    return fail(run->failure, run->spec.output, "the daemon %s after the load", ending);
}

static bool measure_daemon(struct run *run)
{
    const struct readiness *readiness = &run->workload->readiness;
    if (!daemon_start(&run->subject, &run->spec, readiness, run->failure))
        return false;
    bool good = daemon_await(&run->subject, &run->spec, readiness, run->plan->environment, run->failure);
    for (int i = 0; good && i <= run->plan->warmups; i++)
        good = apply_load(run);
    if (good)
        return stop_daemon(run);
    job_terminate(&run->subject, stop_limit);
    return false;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool measure_command(struct run *run)
{
    const struct job_news *news = &run->subject.news;
    if (!job_start(&run->subject, &run->spec, run->failure))
        return false;
    job_wait(&run->subject, run->plan->limit, watch_subject, run);
    if (!job_succeeded(&run->subject, &run->spec, "the command", run->plan->limit, run->failure) ||
        !read_figures(run, "", run->spec.output))
        return false;
    job_end(&run->subject);
    put(run, "wall_time", news->seconds);
    put_cpu_time(run, seconds_of(news->usage.ru_utime) + seconds_of(news->usage.ru_stime));
    progress_step();
    return true;
}

/* Only the totals at exit include the context switches of threads that have ended, and memory that was
 * held between two samples. */
static void put_totals(struct run *run)
{
    const struct rusage *usage = &run->subject.news.usage;
    double switches = (double)(usage->ru_nvcsw + usage->ru_nivcsw);
    put(run, "peak_memory", MAX(run->peak.resident_bytes, (double)usage->ru_maxrss * 1024));
    if (run->peak.threads > 0)
        put(run, "kernel_threads", (double)run->peak.threads);
    put(run, "context_switches", switches);
    if (run->result->served > 0)
        put(run, "switches_per_request", switches / run->result->served);
}

static bool confirm_green(struct run *run, const char *report)
{
    json_auto_t *lines = evidence_read(report);
    json_t *runtime = run->result->runtime = evidence_summarize(lines, run->workload->command[0]);
    if (json_is_true(json_object_get(runtime, "green")))
        return true;
    return fail(run->failure, run->spec.output, "it did not run green, so there is nothing to compare: %s",
                text_at(runtime, "why_not"));
}

static bool prepare(const struct bench_plan *plan, const char *command, struct failure *failure)
{
    g_autofree char *log = scratch_path("prepare.log");
    struct job_spec spec = {.argv = SHELL_ARGV(command), .environment = plan->environment, .output = log};
    return !command || job_run(&spec, "--prepare", plan->limit, failure);
}

bool measure(const struct bench_plan *plan, const struct workload *workload, bool green,
             struct measurement *measurement, struct failure *failure)
{
    *measurement = (struct measurement){.figures = json_object()};
    if (!prepare(plan, workload->prepare, failure))
        return false;
    g_autofree char *log = scratch_path("command.log");
    g_autofree char *unguessable = g_uuid_string_random();
    g_autofree char *report = scratch_path(unguessable);
    g_auto(GStrv) environment = g_strdupv(plan->environment);
    if (green)
        environment = evidence_collect(environment, plan->library, report);

    struct run run = {.plan = plan,
                      .workload = workload,
                      .spec = {workload->command, environment, log, NULL, cpus_of(&plan->daemon_cpus)},
                      .result = measurement,
                      .failure = failure};
    bool good = workload->load ? measure_daemon(&run) : measure_command(&run);
    job_end(&run.subject);
    put_totals(&run);
    good = good && (!green || confirm_green(&run, report));
    unlink(report);
    return good;
}

void measurement_clear(struct measurement *measurement)
{
    json_decref(measurement->figures);
    json_decref(measurement->runtime);
}
