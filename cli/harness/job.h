/* A job is a program and all that it starts.
 *
 * Each job runs under a keeper, a fork of this process that is a subreaper: whatever forks or detaches
 * stays below it. The keeper kills the whole tree when it is told to, or when this process dies. */
#pragma once

#include <sched.h>
#include <sys/resource.h>

#include "cli/harness/harness.h"

struct job_spec {
    char **argv;
    char **environment;
    const char *output;    /* the file for stdout; stdin is /dev/null */
    const char *errors;    /* the file for stderr, or NULL for the same one */
    const cpu_set_t *cpus; /* or NULL */
};

/* Written by the keeper, and copied to the job through a pipe. */
struct job_news {
    char start_error[256];
    bool exited; /* the first process has */
    int status;  /* its wait status */
    double seconds;
    bool over;           /* every process has exited */
    int last_status;     /* of the last one */
    struct rusage usage; /* of them all */
};

struct job {
    pid_t keeper;
    int pipe;
    struct job_news news;
};

/* The argv that runs a command line, valid to the end of the block. */
#define SHELL_ARGV(command) ((char *[]){"/bin/sh", "-c", (char *)(command), NULL})

bool job_start(struct job *job, const struct job_spec *spec, struct failure *failure);

/* Takes in the keeper's news, waiting at most this long for some. */
void job_poll(struct job *job, double seconds);

/* Waits for the first process to exit, and says whether it did. Gives up at the time limit, on a
 * signal, or when `keep_waiting` (which may be NULL) says so; that is asked a few times a second. */
bool job_wait(struct job *job, double limit, bool (*keep_waiting)(void *), void *context);

/* Sends SIGTERM, and says whether every process exited within the limit. */
bool job_terminate(struct job *job, double limit);

/* Kills what is left and takes in the last news. Harmless on a job that is zeroed or already ended. */
void job_end(struct job *job);

/* Starts, waits and ends. It fails, calling the job `what`, unless the exit status is 0. */
bool job_run(const struct job_spec *spec, const char *what, double limit, struct failure *failure);

/* The same judgement of a job that has been waited for. */
bool job_succeeded(const struct job *job, const struct job_spec *spec, const char *what, double limit,
                   struct failure *failure);

/* "exited with status 3" or "was killed by SIGSEGV", for g_free. */
char *job_describe_status(int status);

typedef struct job Job;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_end)
