/* A job that serves: it is waited for until it listens, it may detach, and SIGTERM stops it. */
#pragma once

#include <argp.h>

#include "cli/harness/job.h"

/* How to tell that a daemon is up. With both a port and a command, both must hold. */
struct readiness {
    int port;      /* a TCP port, or 0 */
    char *command; /* a shell command that succeeds once it is, or NULL */
    double limit;  /* in seconds */
    bool limit_was_given;
};

/* A child parser for --port, --ready and --start-timeout. Its input is a struct readiness. */
extern const struct argp readiness_argp;

bool readiness_is_given(const struct readiness *readiness);

/* Starts the daemon, unless its port is taken. */
bool daemon_start(struct job *daemon, const struct job_spec *spec, const struct readiness *readiness,
                  struct failure *failure);

/* Waits until it is up. The readiness command runs in `environment`. */
bool daemon_await(struct job *daemon, const struct job_spec *spec, const struct readiness *readiness,
                  char **environment, struct failure *failure);

/* Whether its first process has failed or all have exited, after waiting this long for the news. */
bool daemon_is_dead(struct job *daemon, double patience);

/* The wait status that speaks for a dead daemon: its first process's, or its last one's if it detached. */
int daemon_status(const struct job *daemon);

/* Fails with "the daemon exited with status 1 WHEN" and its log. */
bool daemon_fail_dead(const struct job *daemon, const struct job_spec *spec, const char *when,
                      struct failure *failure);

/* Sends SIGTERM. If it exits within the limit, gives the wait status with which it answered. */
bool daemon_stop(struct job *daemon, double limit, int *status);
