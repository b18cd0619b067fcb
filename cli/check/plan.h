/* What the user asked check to do. */
#pragma once

#include "cli/harness/daemon.h"
#include "cli/harness/report.h"

enum check_file { CHECK_JSON, CHECK_JUNIT, CHECK_FILES };

struct check_plan {
    char **command;
    char *test; /* for a daemon, or NULL */
    struct readiness readiness;
    long long first_seed;
    int seeds;
    int workers; /* for the run on several */
    double limit;
    bool limit_was_given;
    GPtrArray *ignored; /* of GRegex */
    char **environment; /* without the library, a number of workers or a seed */
    struct report_file files[CHECK_FILES];
};

/* Exits on a usage error. */
void check_plan_parse(struct check_plan *plan, int argc, char **argv);

/* The command line that repeats this check with only one seed, for g_free. */
char *check_plan_replay(const struct check_plan *plan, long long seed);
