/* What the user asked bench to do. */
#pragma once

#include "cli/harness/daemon.h"
#include "cli/harness/report.h"

enum bench_file { BENCH_JSON, BENCH_MARKDOWN, BENCH_HTML, BENCH_FILES };

struct cpu_choice {
    const char *text; /* NULL if there is no pinning */
    cpu_set_t set;
};

/* All that a sweep's parameter may appear in. */
struct workload {
    char **command;
    char *load;    /* or NULL, to time the command itself */
    char *prepare; /* or NULL */
    struct readiness readiness;
};

struct bench_plan {
    struct workload workload;
    int rounds, warmups;
    double limit; /* for each run of the load, in seconds */
    struct cpu_choice daemon_cpus, load_cpus;
    GArray *user_metrics;
    char *parameter; /* of the sweep, or NULL */
    char **values;
    char **environment; /* without the library */
    char *library;
    struct report_file files[BENCH_FILES];
};

/* Exits on a usage error. */
void bench_plan_parse(struct bench_plan *plan, int argc, char **argv);

/* Whether GREENSHIM_START=never makes both sides native, which shows how noisy the machine is. */
bool bench_plan_is_control(const struct bench_plan *plan);

/* A copy of the workload with this value, which may be NULL, for the sweep's parameter. */
struct workload bench_plan_workload(const struct bench_plan *plan, const char *value);
void workload_clear(struct workload *workload);
