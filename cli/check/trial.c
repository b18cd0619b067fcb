#include "cli/check/trial.h"

#include "cli/harness/evidence.h"

enum { MAX_TEXT_OUTPUT = 8 << 20, MAX_RESULT_BYTES = 1 << 20 };

static char **set_number(char **environment, const char *name, long long value)
{
    g_autofree char *text = g_strdup_printf("%lld", value);
    return value ? g_environ_setenv(environment, name, text, true) : environment;
}

static char *read_exchanged(const struct sandbox *sandbox, const char *name)
{
    g_autofree char *path = g_build_filename(sandbox->exchange, name, NULL);
    return g_string_free(read_file_end(path, MAX_RESULT_BYTES), false);
}

static char *read_stream(const struct check_plan *plan, const struct sandbox *sandbox, const char *name)
{
    g_autofree char *path = g_build_filename(sandbox->exchange, name, NULL);
    return written_text(path, MAX_TEXT_OUTPUT, plan->ignored);
}

static char *describe_ending(const json_t *result)
{
    const char *error = text_at(json_object_get(result, "error"), "cause"),
               *daemon = text_at(result, "daemon");
    if (*error)
        return g_strdup(error);
    if (*text_at(result, "hang"))
        return g_strdup("it hung");
    if (*daemon)
        return g_strdup_printf("the test %s, and on SIGTERM the daemon %s", text_at(result, "status"),
                               daemon);
    return g_strdup_printf("it %s", text_at(result, "status"));
}

static void observe(struct trial *trial, const struct check_plan *plan, const struct sandbox *sandbox)
{
    g_autofree char *report = g_build_filename(sandbox->exchange, AGENT_REPORT, NULL);
    g_autofree char *log = g_build_filename(sandbox->exchange, AGENT_DAEMON_LOG, NULL);
    trial->ending = describe_ending(trial->result);
    trial->output = read_stream(plan, sandbox, AGENT_STDOUT);
    trial->errors = read_stream(plan, sandbox, AGENT_STDERR);
    trial->dump = read_exchanged(sandbox, AGENT_DUMP);
    trial->daemon_log = log_tail(log);
    trial->events = evidence_read(report);
    if (plan->test)
        return;
    written_add_tree(&trial->written, sandbox->written, "", plan->ignored);
    written_add_tree(&trial->written, sandbox->tmp, "/tmp/", plan->ignored);
}

bool trial_run(struct trial *trial, const struct check_plan *plan, const struct sandbox *sandbox,
               struct failure *failure)
{
    written_init(&trial->written);
    g_auto(GStrv) environment = set_number(g_strdupv(plan->environment), "GREENSHIM_WORKERS", trial->workers);
    environment = set_number(environment, "GREENSHIM_SEED", trial->seed);
    g_auto(GStrv) command = agent_command_line(plan, &trial->order);
    if (!sandbox_run(sandbox, command, environment, agent_limit(plan), failure))
        return false;
    g_autofree char *result = read_exchanged(sandbox, AGENT_RESULT);
    trial->result = json_loads(result, 0, NULL);
    if (!json_is_object(trial->result))
        return fail(failure, NULL, "the sandbox left no result");
    observe(trial, plan, sandbox);
    return true;
}

bool trial_is_complete(const struct trial *trial)
{
    return !json_object_get(trial->result, "error") && !json_object_get(trial->result, "hang");
}

bool trial_passed(const struct trial *trial)
{
    return trial_is_complete(trial) && json_is_true(json_object_get(trial->result, "passed"));
}

void trial_free(struct trial *trial)
{
    g_free(trial->name);
    json_decref(trial->result);
    g_free(trial->ending);
    g_free(trial->output);
    g_free(trial->errors);
    written_clear(&trial->written);
    g_free(trial->daemon_log);
    g_free(trial->dump);
    json_decref(trial->events);
    g_free(trial);
}
