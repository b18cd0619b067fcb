/* One run of the program in a fresh sandbox, and all that was observed of it. */
#pragma once

#include "cli/check/agent.h"
#include "cli/check/sandbox.h"
#include "cli/check/written.h"

enum trial_kind { TRIAL_NATIVE, TRIAL_GREEN, TRIAL_SEEDED };

struct trial {
    /* Set before the run. */
    enum trial_kind kind;
    char *name;
    int workers;    /* of a green run */
    long long seed; /* of a seeded one */
    struct agent_order order;

    json_t *result; /* see AGENT_RESULT */
    char *ending;   /* how the program, or the test and the daemon, ended: equal in runs that ended alike */
    char *output, *errors;
    struct written written; /* empty for a daemon */
    char *daemon_log;       /* its last lines */
    char *dump;
    json_t *events; /* the library's report */
};

/* Fails only if the sandbox does; whatever the program does is an observation. */
bool trial_run(struct trial *trial, const struct check_plan *plan, const struct sandbox *sandbox,
               struct failure *failure);

/* Whether it ran to its end, neither hanging nor failing to start. */
bool trial_is_complete(const struct trial *trial);
bool trial_passed(const struct trial *trial);

void trial_free(struct trial *trial);

typedef struct trial Trial;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)
