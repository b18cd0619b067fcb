#include "cli/harness/daemon.h"

#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>

#include "cli/args.h"

#define DEFAULT_LIMIT 30

static const double port_pause = 0.01, command_pause = 0.1;

enum { KEY_PORT = 0x2000, KEY_READY, KEY_START_TIMEOUT };

static const struct argp_option options[] = {
    {"port", KEY_PORT, "PORT", 0, "The daemon is up once it listens on this TCP port", 0},
    {"ready", KEY_READY, "COMMAND", 0, "The daemon is up once this shell command succeeds", 0},
    {"start-timeout", KEY_START_TIMEOUT, "TIME", 0,
     "How long it may take to come up (default: " G_STRINGIFY(DEFAULT_LIMIT) "s)", 0},
    {0},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct readiness *readiness = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        readiness->limit = DEFAULT_LIMIT;
        return 0;
    case KEY_PORT:
        readiness->port = args_number(state, "--port", arg, 1, UINT16_MAX);
        return 0;
    case KEY_READY:
        readiness->command = args_shell_command(state, "--ready", arg);
        return 0;
    case KEY_START_TIMEOUT:
        readiness->limit = args_seconds(state, "--start-timeout", arg);
        readiness->limit_was_given = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp readiness_argp = {.options = options, .parser = parse_option};

bool readiness_is_given(const struct readiness *readiness)
{
    return readiness->port || readiness->command;
}

static bool table_has_listener(const char *path, unsigned port)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    bool found = false;
    char line[256];
    unsigned local_port, state;
    while (!found && fgets(line, sizeof line, table))
        found = sscanf(line, "%*d: %*[0-9A-F]:%x %*s %x", &local_port, &state) == 2 && local_port == port &&
                state == TCP_LISTEN;
    fclose(table);
    return found;
}

/* Read from the kernel's tables, since a trial connection would be a client that the daemon sees. */
static bool is_listened_on(int port)
{
    return table_has_listener("/proc/net/tcp", port) || table_has_listener("/proc/net/tcp6", port);
}

bool daemon_start(struct job *daemon, const struct job_spec *spec, const struct readiness *readiness,
                  struct failure *failure)
{
    if (readiness->port && is_listened_on(readiness->port))
        return fail(failure, NULL, "port %d is already taken by another process", readiness->port);
    return job_start(daemon, spec, failure);
}

static bool ready_command_succeeds(const char *command, char **environment, double limit)
{
    g_autofree char *log = scratch_path("ready.log");
    struct job_spec spec = {.argv = SHELL_ARGV(command), .environment = environment, .output = log};
    struct failure ignored = {0};
    bool ready = job_run(&spec, "--ready", limit, &ignored);
    failure_clear(&ignored);
    return ready;
}

static bool fail_unready(const struct job_spec *spec, const struct readiness *readiness,
                         struct failure *failure)
{
    g_autofree char *log = scratch_path("ready.log");
    g_autofree char *said = log_tail(log);
    const char *last_line = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    return fail(failure, spec->output, "the daemon was not up within %g s: --ready still fails%s%s",
                readiness->limit, *said ? ", saying " : "", last_line);
}

bool daemon_await(struct job *daemon, const struct job_spec *spec, const struct readiness *readiness,
                  char **environment, struct failure *failure)
{
    double deadline = harness_now() + readiness->limit;
    for (double pause = 0; !daemon_is_dead(daemon, pause);) {
        bool listens = !readiness->port || is_listened_on(readiness->port);
        double left = deadline - harness_now();
        if (listens &&
            (!readiness->command || ready_command_succeeds(readiness->command, environment, MAX(left, 1))))
            return true;
        if (left > 0 && !harness_interrupted())
            pause = listens ? command_pause : port_pause;
        else if (listens)
            return fail_unready(spec, readiness, failure);
        else
            return fail(failure, spec->output, "the daemon did not listen on port %d within %g s",
                        readiness->port, readiness->limit);
    }
    return daemon_fail_dead(daemon, spec, "before it was up", failure);
}

bool daemon_is_dead(struct job *daemon, double patience)
{
    job_poll(daemon, patience);
    return daemon->news.over || (daemon->news.exited && daemon->news.status != 0);
}

int daemon_status(const struct job *daemon)
{
    return daemon->news.status != 0 ? daemon->news.status : daemon->news.last_status;
}

bool daemon_fail_dead(const struct job *daemon, const struct job_spec *spec, const char *when,
                      struct failure *failure)
{
    g_autofree char *ending = job_describe_status(daemon_status(daemon));
    return fail(failure, spec->output, "the daemon %s %s", ending, when);
}

bool daemon_stop(struct job *daemon, double limit, int *status)
{
    job_poll(daemon, 0);
    bool detached = daemon->news.exited;
    if (!job_terminate(daemon, limit))
        return false;
    *status = detached ? daemon->news.last_status : daemon->news.status;
    return true;
}
