/* greenshim bench: runs the rounds and gathers the report. docs/bench.md describes its layout. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/bench/measure.h"
#include "cli/bench/ratio.h"
#include "cli/bench/render.h"
#include "cli/bench/summary.h"
#include "cli/commands.h"
#include "cli/harness/progress.h"
#include "cli/preload.h"
#include "cli/term.h"

enum { LAYOUT_VERSION = 1 };

struct bench {
    struct bench_plan plan;
    json_t *report;
    int finished_rounds;
    struct failure failure;
};

static json_t *describe_machine(void)
{
    struct utsname system;
    uname(&system);
    g_autofree char *cpuinfo = NULL;
    g_autoptr(GRegex) model = g_regex_new("^model name\\s*: (.*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool known = g_file_get_contents("/proc/cpuinfo", &cpuinfo, NULL, NULL) &&
                 g_regex_match(model, cpuinfo, 0, &match);
    g_autofree char *cpu = known ? g_match_info_fetch(match, 1) : g_strdup(system.machine);
    return json_pack("{so si so}", "cpu", json_text(cpu), "cpus", g_get_num_processors(), "kernel",
                     json_text(system.release));
}

static json_t *describe_method(const struct bench_plan *plan)
{
    const struct workload *workload = &plan->workload;
    int port = workload->readiness.port;
    return json_pack("{so so so so si si so so sf}", "load", json_text(workload->load), "prepare",
                     json_text(workload->prepare), "port", port ? json_integer(port) : json_null(), "ready",
                     json_text(workload->readiness.command), "rounds", plan->rounds, "warmups", plan->warmups,
                     "daemon_cpus", json_text(plan->daemon_cpus.text), "load_cpus",
                     json_text(plan->load_cpus.text), "confidence", RATIO_CONFIDENCE);
}

static json_t *new_report(const struct bench_plan *plan)
{
    json_t *report = report_new("greenshim-bench", LAYOUT_VERSION, plan->workload.command, plan->environment);
    json_object_update_new(report, json_pack("{so so so s[] sn}", "machine", describe_machine(), "method",
                                             describe_method(plan), "parameter", json_text(plan->parameter),
                                             "results", "error"));
    return report;
}

/* Measures one side into `round`. `stage` names the round in the progress line and in a failure. */
static bool run_side(struct bench *bench, const struct workload *workload, const char *stage, bool green,
                     json_t *round, json_t *result)
{
    const char *side = green ? "green" : "native";
    g_autofree char *name = g_strdup_printf("%s, %s", stage, side);
    progress_label(name);
    struct measurement measurement;
    struct failure *failure = &bench->failure;
    bool good =
        measure(&bench->plan, workload, green && !bench_plan_is_control(&bench->plan), &measurement, failure);
    if (good) {
        json_object_set(round, side, measurement.figures);
        if (measurement.runtime)
            json_object_set(round, "runtime", measurement.runtime);
        json_object_set_new(result, "tool", json_text(measurement.tool));
        if (measurement.killed)
            json_object_set_new(result, "killed", json_true());
    } else {
        failure_prefix(failure, name);
    }
    measurement_clear(&measurement);
    return good;
}

/* The side that goes first alternates, so that neither always gets the warmer machine. */
static json_t *run_round(struct bench *bench, const struct workload *workload, int number, json_t *result)
{
    const struct bench_plan *plan = &bench->plan;
    g_autofree char *title = bench_result_title(bench->report, result);
    g_autofree char *name =
        number > 0 ? g_strdup_printf("round %d of %d", number, plan->rounds) : g_strdup("warm-up");
    g_autofree char *stage = g_strconcat(title, *title ? ", " : "", name, NULL);
    bool green_first = number > 0 && number % 2 == 0;
    json_auto_t *round = json_pack("{ss}", "first", green_first ? "green" : "native");
    bool good = run_side(bench, workload, stage, green_first, round, result) &&
                run_side(bench, workload, stage, !green_first, round, result);
    return good ? json_incref(round) : NULL;
}

static void keep_round(struct bench *bench, json_t *result, json_t *round)
{
    json_array_append(json_object_get(result, "rounds"), round);
    bench->finished_rounds++;
    const struct report_file *json = &bench->plan.files[BENCH_JSON];
    if (report_file_is_rewritable(json))
        report_files_write(json, 1, bench->report);
}

/* A daemon is warmed up after each start. A timed command is warmed up by rounds that do not count. */
static int warmup_rounds(const struct bench_plan *plan)
{
    return plan->workload.load ? 0 : plan->warmups;
}

static bool run_result(struct bench *bench, const char *value)
{
    const struct bench_plan *plan = &bench->plan;
    json_t *result = json_pack("{so sn sn sb s[]}", "value", json_text(value), "verdict", "tool", "killed",
                               false, "rounds");
    json_array_append_new(json_object_get(bench->report, "results"), result);
    struct workload workload = bench_plan_workload(plan, value);
    bool good = true;
    for (int number = 1 - warmup_rounds(plan); good && number <= plan->rounds; number++) {
        json_auto_t *round = run_round(bench, &workload, number, result);
        good = round != NULL;
        if (good && number > 0)
            keep_round(bench, result, round);
    }
    workload_clear(&workload);
    if (good)
        summarize_result(plan, result);
    return good;
}

static bool run_all(struct bench *bench)
{
    const struct bench_plan *plan = &bench->plan;
    int results = plan->values ? (int)g_strv_length(plan->values) : 1;
    int steps_per_run = plan->workload.load ? plan->warmups + 1 : 1;
    progress_expect(results * (warmup_rounds(plan) + plan->rounds) * 2 * steps_per_run);
    bool good = true;
    for (int i = 0; good && i < results; i++)
        good = run_result(bench, plan->values ? plan->values[i] : NULL);
    progress_end();
    return good;
}

static void say_where_rounds_are_kept(struct bench *bench)
{
    struct report_file file = bench->plan.files[BENCH_JSON];
    g_autofree char *spare = NULL;
    if (!file.path) {
        int fd = g_file_open_tmp("greenshim-bench-XXXXXX.json", &spare, NULL);
        if (fd < 0)
            return;
        close(fd);
        file.path = spare;
        if (!report_files_write(&file, 1, bench->report))
            return;
    }
    complain("the finished rounds (%d) are kept in %s", bench->finished_rounds, file.path);
}

static int bench_main(int argc, char **argv)
{
    static struct bench bench;
    struct bench_plan *plan = &bench.plan;
    bench_plan_parse(plan, argc, argv);
    plan->library = preload_find_library();
    if (!plan->library)
        return EXIT_FAILURE;

    harness_catch_signals();
    bench.report = new_report(plan);
    bool good = run_all(&bench);
    json_object_set_new(bench.report, "error", failure_json(&bench.failure));
    bool written = report_files_write(plan->files, BENCH_FILES, bench.report);
    bench_print(report_terminal(plan->files, BENCH_FILES), bench.report);
    if (!good)
        failure_print(&bench.failure);
    if (!good && bench.finished_rounds > 0)
        say_where_rounds_are_kept(&bench);
    return harness_finish(good && written ? EXIT_SUCCESS : EXIT_FAILURE);
}

const struct command bench_command = {"bench", "Measure whether a program is faster green", bench_main};
