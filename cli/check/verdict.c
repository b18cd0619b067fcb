#include "cli/check/verdict.h"

#include "cli/check/injection.h"
#include "cli/check/judge.h"
#include "cli/harness/evidence.h"
#include "cli/term.h"

enum { EXIT_SAME, EXIT_DIFFERENT, EXIT_UNCHECKED };

static const char *const kind_names[] = {
    [TRIAL_NATIVE] = "native", [TRIAL_GREEN] = "green", [TRIAL_SEEDED] = "seeded"};

bool run_failed(const json_t *run)
{
    return json_array_size(json_object_get(run, "differences")) > 0;
}

static bool monitor_stepped_in(const json_t *events)
{
    size_t i;
    json_t *event;
    json_array_foreach (events, i, event)
        if (evidence_says(event, "event", "retake"))
            return true;
    return false;
}

static void describe_failure(json_t *run, const struct check_plan *plan, const struct trial *trial)
{
    if (*trial->dump)
        json_object_set_new(run, "dump", json_text(trial->dump));
    if (*trial->daemon_log)
        json_object_set_new(run, "daemon_log", json_text(trial->daemon_log));
    if (trial->kind != TRIAL_SEEDED)
        return;
    g_autofree char *replay = check_plan_replay(plan, trial->seed);
    json_object_set_new(run, "injections", injections_of(trial->events));
    json_object_set_new(run, "replay", json_text(replay));
}

json_t *verdict_describe_run(const struct check_plan *plan, const struct trial *trial, json_t *differences)
{
    json_t *run =
        json_pack("{ss ss so sb sf}", "name", trial->name, "kind", kind_names[trial->kind], "ending",
                  json_text(trial->ending), "hung", *text_at(trial->result, "hang") != '\0', "seconds",
                  number_at(trial->result, "seconds"));
    if (trial->kind == TRIAL_NATIVE)
        return run;
    json_object_update_new(run, trial->kind == TRIAL_GREEN
                                    ? json_pack("{si}", "workers", trial->workers)
                                    : json_pack("{sI sb}", "seed", trial->seed, "monitor_stepped_in",
                                                monitor_stepped_in(trial->events)));
    json_object_set_new(run, "runtime", evidence_summarize(trial->events, plan->command[0]));
    json_object_set_new(run, "differences", differences);
    if (run_failed(run))
        describe_failure(run, plan, trial);
    return run;
}

struct tally {
    int runs[G_N_ELEMENTS(kind_names)], failed[G_N_ELEMENTS(kind_names)];
    int went_green, seeds_went_green;
    const json_t *runtime; /* of the last plain green run */
};

static struct tally count_runs(const json_t *runs)
{
    struct tally tally = {0};
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run) {
        enum trial_kind kind = TRIAL_NATIVE;
        while (kind < TRIAL_SEEDED && strcmp(text_at(run, "kind"), kind_names[kind]) != 0)
            kind++;
        const json_t *runtime = json_object_get(run, "runtime");
        bool green = json_is_true(json_object_get(runtime, "green"));
        tally.runs[kind]++;
        tally.failed[kind] += run_failed(run);
        tally.went_green += green;
        tally.seeds_went_green += green && kind == TRIAL_SEEDED;
        if (kind == TRIAL_GREEN)
            tally.runtime = runtime;
    }
    return tally;
}

static void note_runtime(json_t *notes, const struct tally *tally)
{
    const json_t *runtime = tally->runtime, *counters = json_object_get(runtime, "counters");
    g_autofree char *native = evidence_list_counts(json_object_get(runtime, "native"));
    g_autofree char *bound = evidence_list_counts(json_object_get(runtime, "bound_reasons"));
    if (!json_is_true(json_object_get(runtime, "green"))) {
        report_note(notes, "It did not run green: %s.", text_at(runtime, "why_not"));
        return;
    }
    if (json_is_object(counters))
        report_note(notes, "It really ran green: %.0f tasks on at most %.0f kernel threads.",
                    number_at(counters, "tasks"), number_at(counters, "peak_kernel_threads"));
    else
        report_note(notes, "It really ran green.");
    if (*bound)
        report_note(notes, "Some tasks were bound to a kernel thread of their own: %s.", bound);
    if (*native)
        report_note(notes, "Some of its processes stayed native: %s.", native);
}

static void note_natives(json_t *notes, const GPtrArray *natives, const json_t *variation)
{
    const struct trial *first = natives->pdata[0];
    g_autoptr(GString) list = g_string_new(NULL);
    size_t i;
    json_t *name;
    json_array_foreach (variation, i, name)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", json_string_value(name));
    if (list->len > 0)
        report_note(notes,
                    "The native runs differ among themselves in: %s. What varies there is not blamed on "
                    "greenshim.",
                    list->str);
    if (trial_passed(first))
        return;
    g_autofree char *said = g_strchomp(g_strdup(*first->errors ? first->errors : first->output));
    const char *last_line = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    report_note(notes, "It fails natively too: %s%s%.200s", first->ending, *said ? ", after saying: " : ".",
                last_line);
}

/* A seed does only what POSIX allows. So if one fails where another passes, or where a plain green run
 * does, then the program's result depends on the schedule. */
static bool is_program_bug(const struct tally *tally)
{
    int failed = tally->failed[TRIAL_SEEDED];
    return failed > 0 && (failed < tally->runs[TRIAL_SEEDED] || tally->failed[TRIAL_GREEN] == 0);
}

static int conclude(json_t *report, const char *verdict, const char *summary, int status)
{
    json_object_set_new(report, "verdict", json_string(verdict));
    json_object_set_new(report, "summary", json_string(summary));
    return status;
}

static int weigh(json_t *report, json_t *notes, const struct tally *tally, bool passes_natively)
{
    if (is_program_bug(tally)) {
        if (tally->failed[TRIAL_GREEN] > 0)
            report_note(notes,
                        "A plain green run differs as well, probably through the same bug. Mend it and "
                        "check again.");
        return conclude(report, "program-bug",
                        "A bug in the program: it fails under a schedule or an event that POSIX allows.",
                        EXIT_DIFFERENT);
    }
    if (tally->failed[TRIAL_GREEN] > 0) {
        if (tally->runs[TRIAL_SEEDED] == 0)
            report_note(notes,
                        "A race in the program can look like this too; --seeds 50 tells the two apart.");
        return conclude(report, "difference",
                        "A difference caused by greenshim: a green run does what no native run did.",
                        EXIT_DIFFERENT);
    }
    if (!passes_natively)
        return conclude(report, "same", "The same, but it fails natively too, so this may show little.",
                        EXIT_SAME);
    return conclude(report, "same",
                    tally->went_green > 0 ? "The same, natively and green."
                                          : "The same, but it never ran green, so this shows little.",
                    EXIT_SAME);
}

int verdict_reach(json_t *report, const struct check_plan *plan, const GPtrArray *natives,
                  const struct failure *failure)
{
    struct tally tally = count_runs(json_object_get(report, "runs"));
    json_t *notes = json_array(), *variation = judge_native_variation(natives);
    json_object_update_new(report,
                           json_pack("{sb so so so}", "green", tally.went_green > 0, "varies_natively",
                                     variation, "notes", notes, "error", failure_json(failure)));
    if (failure->cause)
        return conclude(report, "error", "It could not be checked.", EXIT_UNCHECKED);
    note_runtime(notes, &tally);
    note_natives(notes, natives, variation);
    if (tally.runs[TRIAL_SEEDED] < plan->seeds)
        report_note(notes, "The search stopped after %d of %d seeds, since each further hang costs a wait.",
                    tally.runs[TRIAL_SEEDED], plan->seeds);
    if (tally.went_green > 0 && tally.seeds_went_green < tally.runs[TRIAL_SEEDED])
        report_note(notes, "Only %d of the seeded runs went green; the others tested no schedule.",
                    tally.seeds_went_green);
    return weigh(report, notes, &tally, trial_passed(natives->pdata[0]));
}
