#include "cli/check/agent.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/check/sandbox.h"
#include "cli/commands.h"
#include "cli/harness/evidence.h"
#include "cli/harness/tree.h"
#include "cli/term.h"

#define IN_EXCHANGE(name) SANDBOX_EXCHANGE "/" name

/* The arguments: the numbers as JSON, then the strings, which need not be UTF-8. */
enum { ARG_NUMBERS = 1, ARG_READY, ARG_TEST, ARG_COMMAND };
#define NUMBERS "[b b i f f i f]"

enum { MAX_OUTPUT_MIB = 256, MAX_DUMP_BYTES = 64 << 20 };
enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127 };

static const double stop_limit = 20, straggler_limit = 1, dump_limit = 10, death_notice = 0.2;
static const double least_work = 0.005; /* CPU seconds that count as a sign of life */

struct agent {
    struct agent_order order;
    double limit;
    struct readiness readiness;
    const char *test;
    struct job_spec spec;
    struct job program;
    char **native_environment;
    double busy_at, cpu_then; /* the last sign of life */
    bool stuck;
    json_t *result;
    struct failure failure;
};

char **agent_command_line(const struct check_plan *plan, const struct agent_order *order)
{
    json_auto_t *numbers =
        json_pack(NUMBERS, order->green, order->one_cpu, order->spent_pids, order->idle_limit, plan->limit,
                  plan->readiness.port, plan->readiness.limit);
    g_autofree char *text = json_dumps(numbers, JSON_COMPACT);
    const char *start[] = {SANDBOX_GREENSHIM, agent_command.name, text, plan->readiness.command, plan->test};
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_strv_builder_add(words, start[i] ? start[i] : "");
    for (char **word = plan->command; *word; word++)
        g_strv_builder_add(words, *word);
    return g_strv_builder_end(words);
}

double agent_limit(const struct check_plan *plan)
{
    return plan->readiness.limit + plan->limit + stop_limit + dump_limit;
}

static void set_text(struct agent *agent, const char *key, char *text)
{
    json_object_set_new(agent->result, key, json_text(text));
    g_free(text);
}

static bool printed_too_much(void)
{
    const char *paths[] = {IN_EXCHANGE(AGENT_STDOUT), IN_EXCHANGE(AGENT_STDERR),
                           IN_EXCHANGE(AGENT_DAEMON_LOG)};
    struct stat status;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (stat(paths[i], &status) == 0 && status.st_size > (off_t)MAX_OUTPUT_MIB << 20)
            return true;
    return false;
}

static bool went_green(const json_t *lines, pid_t pid)
{
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line)
        if (number_at(line, "pid") == pid && evidence_says(line, "mode", "green"))
            return true;
    return false;
}

static void dump_tasks(struct agent *agent, const char *options)
{
    json_auto_t *lines = evidence_read(IN_EXCHANGE(AGENT_REPORT));
    g_autoptr(GArray) tree = tree_list(agent->program.keeper);
    g_autoptr(GString) script = g_string_new(NULL);
    for (guint i = 0; i < tree->len; i++)
        if (went_green(lines, g_array_index(tree, struct process, i).pid))
            g_string_append_printf(script, "%s dump %s %d\n", SANDBOX_GREENSHIM, options,
                                   g_array_index(tree, struct process, i).pid);
    struct job_spec spec = {SHELL_ARGV(script->str), agent->native_environment, IN_EXCHANGE(AGENT_DUMP), NULL,
                            NULL};
    struct failure told_in_the_dump = {0};
    job_run(&spec, "the dump", dump_limit, &told_in_the_dump);
    failure_clear(&told_in_the_dump);
}

/* A schedule may lead a sound program into a long timed wait that native runs never enter. */
static bool waits_for_a_timer(struct agent *agent)
{
    dump_tasks(agent, "--json");
    g_autoptr(GString) dump = read_file_end(IN_EXCHANGE(AGENT_DUMP), MAX_DUMP_BYTES);
    unlink(IN_EXCHANGE(AGENT_DUMP));
    return strstr(dump->str, "\"seconds_left\":") && !strstr(dump->str, "\"deadlocks\":[[");
}

static bool is_stuck(struct agent *agent)
{
    double cpu = tree_usage(getpid()).cpu_seconds;
    if (agent->busy_at > 0 && cpu < agent->cpu_then + least_work) {
        if (agent->order.idle_limit == 0 || harness_now() - agent->busy_at < agent->order.idle_limit)
            return false;
        if (!waits_for_a_timer(agent))
            return true;
    }
    agent->busy_at = harness_now();
    agent->cpu_then = cpu;
    return false;
}

static bool is_promising(void *context)
{
    struct agent *agent = context;
    agent->stuck = is_stuck(agent);
    return !agent->stuck && !printed_too_much();
}

static void note_hang(struct agent *agent, char *why)
{
    set_text(agent, "hang", why);
    dump_tasks(agent, "");
}

/* Waits for the program or for the test, and says whether it ended by itself. */
static bool await_result(struct agent *agent, struct job *job, const char *what)
{
    bool exited = job_wait(job, agent->limit, is_promising, agent);
    if (printed_too_much())
        return fail(&agent->failure, NULL, "it printed more than %d MiB", MAX_OUTPUT_MIB);
    if (exited) {
        set_text(agent, "status", job_describe_status(job->news.status));
        json_object_set_new(agent->result, "passed", json_boolean(job->news.status == 0));
    } else if (agent->stuck) {
        note_hang(agent, g_strdup_printf("%s sat idle for %.1f s, far longer than a whole native run takes",
                                         what, agent->order.idle_limit));
    } else {
        note_hang(agent, g_strdup_printf("%s did not finish within %g s", what, agent->limit));
    }
    return exited;
}

static void watch_program(struct agent *agent)
{
    struct job *program = &agent->program;
    if (!job_start(program, &agent->spec, &agent->failure) || !await_result(agent, program, "it"))
        return;
    for (double end = harness_now() + straggler_limit; !program->news.over && harness_now() < end;)
        job_poll(program, end - harness_now());
}

static bool run_test(struct agent *agent)
{
    struct job_spec spec = {SHELL_ARGV(agent->test), agent->native_environment, IN_EXCHANGE(AGENT_STDOUT),
                            IN_EXCHANGE(AGENT_STDERR), NULL};
    g_auto(Job) test = {0};
    if (!job_start(&test, &spec, &agent->failure) || !await_result(agent, &test, "the test"))
        return false;
    int status = test.news.status;
    if (status == W_EXITCODE(SHELL_CANNOT_EXECUTE, 0) || status == W_EXITCODE(SHELL_NOT_FOUND, 0))
        return fail(&agent->failure, spec.errors, "--test could not be run");
    if (daemon_is_dead(&agent->program, status == 0 ? 0 : death_notice))
        return daemon_fail_dead(&agent->program, &agent->spec, "during the test", &agent->failure);
    return true;
}

static void watch_daemon(struct agent *agent)
{
    struct job *daemon = &agent->program;
    if (!daemon_start(daemon, &agent->spec, &agent->readiness, &agent->failure))
        return;
    if (!daemon_await(daemon, &agent->spec, &agent->readiness, agent->native_environment, &agent->failure)) {
        dump_tasks(agent, "");
        return;
    }
    if (!run_test(agent))
        return;
    int status;
    double limit = MIN(agent->limit, stop_limit);
    if (daemon_stop(daemon, limit, &status)) {
        set_text(agent, "daemon", job_describe_status(status));
    } else {
        set_text(agent, "daemon", g_strdup_printf("was still running after %g s", limit));
        dump_tasks(agent, "");
    }
}

static void spend_pids(int count)
{
    while (count-- > 0) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

static bool read_order(struct agent *agent, int argc, char **argv)
{
    json_auto_t *numbers = argc > ARG_COMMAND ? json_loads(argv[ARG_NUMBERS], 0, NULL) : NULL;
    int green, one_cpu;
    if (json_unpack(numbers, NUMBERS, &green, &one_cpu, &agent->order.spent_pids, &agent->order.idle_limit,
                    &agent->limit, &agent->readiness.port, &agent->readiness.limit) != 0)
        return false;
    agent->order.green = green;
    agent->order.one_cpu = one_cpu;
    agent->readiness.command = *argv[ARG_READY] ? argv[ARG_READY] : NULL;
    agent->test = *argv[ARG_TEST] ? argv[ARG_TEST] : NULL;
    agent->spec.argv = argv + ARG_COMMAND;
    return true;
}

static void complete_spec(struct agent *agent)
{
    static cpu_set_t this_cpu;
    CPU_SET(sched_getcpu(), &this_cpu);
    agent->native_environment = g_get_environ();
    agent->spec.environment =
        agent->order.green ? evidence_collect(g_get_environ(), SANDBOX_LIBRARY, IN_EXCHANGE(AGENT_REPORT))
                           : agent->native_environment;
    agent->spec.output = agent->test ? IN_EXCHANGE(AGENT_DAEMON_LOG) : IN_EXCHANGE(AGENT_STDOUT);
    agent->spec.errors = agent->test ? NULL : IN_EXCHANGE(AGENT_STDERR);
    agent->spec.cpus = agent->order.one_cpu ? &this_cpu : NULL;
}

static int agent_main(int argc, char **argv)
{
    static struct agent agent;
    if (!read_order(&agent, argc, argv))
        die(EXIT_USAGE, "only `greenshim check` runs this");
    scratch_adopt(SANDBOX_EXCHANGE);
    complete_spec(&agent);
    spend_pids(agent.order.spent_pids);

    agent.result = json_object();
    double start = harness_now();
    if (agent.test)
        watch_daemon(&agent);
    else
        watch_program(&agent);
    json_object_set_new(agent.result, "seconds", json_real(harness_now() - start));
    job_end(&agent.program);
    if (agent.failure.cause)
        json_object_set_new(agent.result, "error", failure_json(&agent.failure));
    if (json_dump_file(agent.result, IN_EXCHANGE(AGENT_RESULT), 0) != 0)
        die(EXIT_FAILURE, "cannot write " IN_EXCHANGE(AGENT_RESULT));
    return EXIT_SUCCESS;
}

const struct command agent_command = {"check-agent", NULL, agent_main};
