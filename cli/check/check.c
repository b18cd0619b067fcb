/* greenshim check: decides which runs to make. docs/check.md describes the report's layout. */
#include "cli/check/compare.h"
#include "cli/check/judge.h"
#include "cli/check/render.h"
#include "cli/check/verdict.h"
#include "cli/commands.h"
#include "cli/harness/progress.h"
#include "cli/preload.h"
#include "cli/term.h"

enum { LAYOUT_VERSION = 1, FIRST_NATIVES = 3, PIDS_PER_NATIVE = 3 };

/* Before a difference counts, more native runs get the chance to show it too: this many, for this long. */
enum { SECOND_OPINIONS = 12 };
static const double second_opinions_limit = 5;

/* A run has hung if it is idle for this long, plus a multiple of the slowest native run's whole time. */
static const double idle_base = 2, idle_multiple = 3;

struct check {
    struct check_plan plan;
    struct sandbox sandbox;
    GPtrArray *natives;
    double slowest_native;
    bool found_difference;
    json_t *report;
    struct failure failure;
};

static bool run(struct check *check, struct trial *trial)
{
    if (check->natives->len > 0 && !check->plan.limit_was_given)
        trial->order.idle_limit = idle_base + idle_multiple * check->slowest_native;
    trial->order.green = trial->kind != TRIAL_NATIVE;
    progress_label(trial->name);
    if (!trial_run(trial, &check->plan, &check->sandbox, &check->failure)) {
        failure_prefix(&check->failure, trial->name);
        return false;
    }
    progress_step();
    return true;
}

static void record(struct check *check, const struct trial *trial, json_t *differences)
{
    json_array_append_new(json_object_get(check->report, "runs"),
                          verdict_describe_run(&check->plan, trial, differences));
}

static bool fail_incomplete(struct check *check, const struct trial *native)
{
    const json_t *error = json_object_get(native->result, "error");
    const char *log = json_string_value(json_object_get(error, "log"));
    if (error)
        fail(&check->failure, NULL, "natively, %s", text_at(error, "cause"));
    else
        fail(&check->failure, NULL, "natively, %s%s", text_at(native->result, "hang"),
             check->plan.test ? "" : " (a daemon needs --port and --test)");
    check->failure.log = g_strdup(log);
    return false;
}

/* Every other second opinion is on one CPU, where threads take turns as they do on one worker. */
static bool run_native(struct check *check)
{
    guint number = check->natives->len + 1;
    bool one_cpu = number > FIRST_NATIVES && number % 2 == 1;
    g_autoptr(Trial) trial = g_new(struct trial, 1);
    *trial = (struct trial){.kind = TRIAL_NATIVE,
                            .name = g_strdup_printf("native %u%s", number, one_cpu ? ", on one CPU" : ""),
                            .order = {.one_cpu = one_cpu, .spent_pids = (int)(number - 1) * PIDS_PER_NATIVE}};
    if (!run(check, trial))
        return false;
    record(check, trial, NULL);
    if (number == 1 && !trial_is_complete(trial))
        return fail_incomplete(check, trial);
    if (trial_is_complete(trial))
        check->slowest_native = MAX(check->slowest_native, number_at(trial->result, "seconds"));
    g_ptr_array_add(check->natives, g_steal_pointer(&trial));
    return true;
}

/* A native run that comes after the green one also shows a clock that has moved on since the first. */
static json_t *judge_fairly(struct check *check, const struct trial *trial)
{
    double deadline = harness_now() + second_opinions_limit;
    for (int left = check->found_difference ? 1 : SECOND_OPINIONS;; left--) {
        json_t *differences = judge_differences(trial, check->natives);
        if (json_array_size(differences) == 0 || left == 0 || check->natives->len == COMPARE_MAX_NATIVES)
            return differences;
        json_decref(differences);
        progress_expect(1);
        if (!run_native(check))
            return NULL;
        if (harness_now() > deadline)
            left = 1;
    }
}

/* Runs on this many workers, or else with this seed. */
static bool run_green(struct check *check, int workers, long long seed, bool *hung)
{
    g_autoptr(Trial) trial = g_new(struct trial, 1);
    *trial =
        (struct trial){.kind = seed ? TRIAL_SEEDED : TRIAL_GREEN,
                       .name = seed ? g_strdup_printf("seed %lld", seed)
                                    : g_strdup_printf("green, %d worker%s", workers, workers == 1 ? "" : "s"),
                       .workers = workers,
                       .seed = seed};
    json_t *differences = run(check, trial) ? judge_fairly(check, trial) : NULL;
    if (!differences)
        return false;
    *hung = json_object_get(trial->result, "hang") != NULL;
    check->found_difference |= json_array_size(differences) > 0;
    record(check, trial, differences);
    return true;
}

static void run_all(struct check *check)
{
    const struct check_plan *plan = &check->plan;
    bool good = true, hung = false;
    progress_expect(FIRST_NATIVES + (plan->workers > 1 ? 2 : 1) + plan->seeds);
    for (int i = 0; good && i < FIRST_NATIVES; i++)
        good = run_native(check);
    good = good && run_green(check, 1, 0, &hung) &&
           (plan->workers == 1 || run_green(check, plan->workers, 0, &hung));
    hung = false;
    for (int i = 0; good && !hung && i < plan->seeds; i++)
        good = run_green(check, 0, plan->first_seed + i, &hung);
    progress_end();
}

static bool open_sandbox(struct check *check)
{
    g_autofree char *library = preload_find_library();
    if (!library)
        return fail(&check->failure, NULL, "there is no library to check with");
    g_auto(GStrv) test_words = NULL;
    if (check->plan.test)
        g_shell_parse_argv(check->plan.test, NULL, &test_words, NULL);
    char *programs[] = {check->plan.command[0], test_words ? test_words[0] : NULL, NULL};
    if (!sandbox_open(&check->sandbox, library, programs, &check->failure))
        return false;
    for (char **word = check->plan.command + 1; *word; word++)
        if (sandbox_hides(&check->sandbox, *word))
            complain("the sandbox has its own /tmp and /run, so %s is not there; run check from its folder",
                     *word);
    return true;
}

static int check_main(int argc, char **argv)
{
    static struct check check;
    struct check_plan *plan = &check.plan;
    check_plan_parse(plan, argc, argv);
    harness_catch_signals();
    check.natives = g_ptr_array_new();
    check.report = report_new("greenshim-check", LAYOUT_VERSION, plan->command, plan->environment);
    json_object_update_new(check.report, json_pack("{so sn sn s[]}", "test", json_text(plan->test), "verdict",
                                                   "summary", "runs"));
    if (open_sandbox(&check))
        run_all(&check);

    int status = verdict_reach(check.report, plan, check.natives, &check.failure);
    bool written = report_files_write(plan->files, CHECK_FILES, check.report);
    if (check.failure.cause)
        failure_print(&check.failure);
    else
        check_print(report_terminal(plan->files, CHECK_FILES), check.report);
    return harness_finish(written ? status : EXIT_USAGE);
}

const struct command check_command = {"check", "Test in a sandbox whether it is still right", check_main};
