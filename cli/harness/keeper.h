/* The process that holds a job's tree. See job.h. */
#pragma once

#include "cli/harness/job.h"

/* The signal that makes a keeper kill its tree. */
#define KEEPER_KILL_SIGNAL SIGTERM

/* Runs in the fork, with every signal blocked. Writes a struct job_news to the pipe once the program has
 * started or failed to, when its first process exits, and when its last one has. */
_Noreturn void keeper_main(const struct job_spec *spec, pid_t parent, int pipe);
