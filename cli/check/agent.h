/* The part of check that runs inside the sandbox: a hidden subcommand that starts the program, watches
 * it, and leaves these files in SANDBOX_EXCHANGE. */
#pragma once

#include "cli/check/plan.h"

#define AGENT_STDOUT "stdout" /* the program's, or the test's */
#define AGENT_STDERR "stderr"
#define AGENT_DAEMON_LOG "daemon.log"
#define AGENT_REPORT "report" /* the library's */
#define AGENT_DUMP "dump"

/* A JSON object:
 *   status   how the program or the test ended, in words
 *   daemon   how the daemon ended
 *   passed   the program or the test exited with 0
 *   hang     why it is taken to have hung
 *   error    {cause, log} if it never got as far as a result
 *   seconds  how long it all took
 * A field that does not apply is missing. */
#define AGENT_RESULT "result"

struct agent_order {
    bool green;
    bool one_cpu;
    int spent_pids;    /* a fresh pid namespace would give every run the same pids */
    double idle_limit; /* no use of the CPU for this long is a hang */
};

/* The command to run in the sandbox, for g_strfreev. */
char **agent_command_line(const struct check_plan *plan, const struct agent_order *order);

/* The longest that it can take. */
double agent_limit(const struct check_plan *plan);
