#include "cli/bench/explain.h"

#include "cli/bench/summary.h"
#include "cli/harness/evidence.h"

/* Rough CPU time that each of these events wastes, to tell a cause from a trifle. */
static const struct {
    const char *counter;
    double seconds;
    const char *events, *meaning;
} costs[] = {
    {"traps", 2e-6, "system calls were trapped",
     "They come from code that could not be patched, and each costs about ten plain calls."},
    {"handoffs", 10e-6, "calls were handed to the blocking pool",
     "Each wakes another kernel thread; `greenshim stats` names the calls."},
    {"retakes", 50e-6, "workers were taken back from a task that did not return",
     "The program computes, spins or faults for long stretches, and the tasks behind it wait."},
    {"steals", 5e-6, "steals moved tasks between workers", "Try fewer --workers."},
};

static const double notable_share = 0.01; /* of the CPU time */
static const double wide_interval = 1.2;  /* its upper end over its lower */
static const double few_tasks_per_cpu = 4;

/* Sums over the green runs. */
struct totals {
    json_t *counters, *bound_reasons, *native;
    double runs, counted_runs;
    double cpu_seconds; /* of the counted runs, with an estimate for their warm-up */
};

static struct totals add_up(const struct bench_plan *plan, const json_t *rounds)
{
    struct totals totals = {
        json_object(), json_object(), json_object(), (double)json_array_size(rounds), 0, 0};
    size_t i;
    json_t *round;
    json_array_foreach (rounds, i, round) {
        json_t *runtime = json_object_get(round, "runtime"), *counters = json_object_get(runtime, "counters");
        evidence_add_counts(totals.counters, counters);
        evidence_add_counts(totals.bound_reasons, json_object_get(runtime, "bound_reasons"));
        evidence_add_counts(totals.native, json_object_get(runtime, "native"));
        if (!json_is_object(counters))
            continue;
        totals.counted_runs++;
        totals.cpu_seconds +=
            round_figure(round, "green", "cpu_time") * (plan->workload.load ? 1 + plan->warmups : 1);
    }
    return totals;
}

static double per_run(const struct totals *totals, const char *counter)
{
    return number_at(totals->counters, counter) / totals->counted_runs;
}

static void note_greenness(json_t *notes, const struct totals *totals)
{
    if (totals->counted_runs > 0)
        report_note(
            notes,
            "All %.0f green runs did run green: %.0f tasks on at most %.0f kernel threads, on average.",
            totals->runs, per_run(totals, "tasks"), per_run(totals, "peak_kernel_threads"));
    else
        report_note(notes, "All %.0f green runs did run green.", totals->runs);
    g_autofree char *native = evidence_list_counts(totals->native);
    if (*native)
        report_note(notes, "Some of their processes stayed native: %s.", native);
}

static void note_causes_of_loss(json_t *notes, const struct totals *totals, int cpus)
{
    if (totals->counted_runs == 0) {
        report_note(notes,
                    "The runtime's counters cannot explain the loss: they are written at exit, and the "
                    "program died of a signal instead.");
        return;
    }
    size_t before = json_array_size(notes);
    for (size_t i = 0; i < G_N_ELEMENTS(costs); i++)
        if (number_at(totals->counters, costs[i].counter) * costs[i].seconds >
            notable_share * totals->cpu_seconds)
            report_note(notes, "A likely cause: %.0f %s in each run. %s", per_run(totals, costs[i].counter),
                        costs[i].events, costs[i].meaning);
    g_autofree char *reasons = evidence_list_counts(totals->bound_reasons);
    if (per_run(totals, "bound_tasks") > 0)
        report_note(notes,
                    "A possible cause: %.0f tasks in each run were bound to a kernel thread of their own. "
                    "The reasons, over all runs: %s.",
                    per_run(totals, "bound_tasks"), reasons);
    if (per_run(totals, "tasks") <= few_tasks_per_cpu * cpus)
        report_note(notes,
                    "A likely cause: with only %.0f threads there is little switching to save, while every "
                    "system call still passes through the shim.",
                    per_run(totals, "tasks"));
    if (json_array_size(notes) == before)
        report_note(notes, "The runtime's counters show no cause for the loss.");
}

static void note_doubts(json_t *notes, const struct bench_plan *plan, const json_t *result)
{
    const json_t *rows = json_object_get(result, "metrics"), *errors = json_object_get(rows, "errors");
    const json_t *ratio = json_object_get(json_object_get(rows, text_at(result, "verdict_metric")), "ratio");
    if (number_at(errors, "native") > 0 || number_at(errors, "green") > 0)
        report_note(notes, "The load reported errors. A request that fails may be cheaper than one that is "
                           "served, so look into them before you trust the verdict.");
    if (number_at(ratio, "high") > wide_interval * number_at(ratio, "low"))
        report_note(notes,
                    "The interval is wide. More --rounds, longer runs, pinned CPUs or a quieter machine "
                    "would narrow it.");
    if (json_is_true(json_object_get(result, "killed")))
        report_note(notes, "The daemon did not exit on SIGTERM and had to be killed.");
    if (strcmp(text_at(result, "tool"), "wrk") == 0 && !json_object_get(rows, "latency_p99"))
        report_note(notes, "Give wrk --latency to get percentiles.");
    if (plan->workload.load && strcmp(text_at(result, "verdict_metric"), "wall_time") == 0)
        report_note(notes, "The load was timed, which is fair only if it does a fixed amount of work. Use "
                           "--metric to read a figure from its output.");
}

json_t *explain_result(const struct bench_plan *plan, const json_t *result)
{
    json_t *notes = json_array();
    struct totals totals = add_up(plan, json_object_get(result, "rounds"));
    if (bench_plan_is_control(plan)) {
        report_note(notes, "This was native against native (--start=never), so any difference is noise.");
    } else {
        note_greenness(notes, &totals);
        if (strcmp(text_at(result, "verdict"), "slower") == 0)
            note_causes_of_loss(notes, &totals,
                                plan->daemon_cpus.text ? CPU_COUNT(&plan->daemon_cpus.set)
                                                       : (int)g_get_num_processors());
    }
    note_doubts(notes, plan, result);
    json_decref(totals.counters);
    json_decref(totals.bound_reasons);
    json_decref(totals.native);
    return notes;
}
