#include "cli/check/render.h"

#include "cli/check/verdict.h"
#include "cli/term.h"

enum { MAX_SHOWN_INJECTIONS = 12, MAX_LISTED_SEEDS = 20 };

static bool is_kind(const json_t *run, const char *kind)
{
    return strcmp(text_at(run, "kind"), kind) == 0;
}

static void append_block(GString *out, const char *heading, const char *text)
{
    if (!*text)
        return;
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    g_string_append_printf(out, "%s:\n", heading);
    for (char **line = lines; *line; line++)
        g_string_append_printf(out, "  %s\n", *line);
}

static void append_injections(GString *out, const json_t *injections)
{
    size_t count = json_array_size(injections);
    g_string_append(out, count > 0 ? "Injected:\n" : "Nothing was injected: the schedule alone did it.\n");
    for (size_t i = 0; i < MIN(count, MAX_SHOWN_INJECTIONS); i++) {
        const json_t *injection = json_array_get(injections, i);
        g_string_append_printf(out, "  %s in %s, called from %s", text_at(injection, "kind"),
                               text_at(injection, "call"), text_at(injection, "place"));
        double times = number_at(injection, "count");
        g_string_append_printf(out, times > 1 ? ", %.0f times\n" : "\n", times);
    }
    if (count > MAX_SHOWN_INJECTIONS)
        g_string_append_printf(out, "  [and at %zu more places; see --json]\n", count - MAX_SHOWN_INJECTIONS);
}

/* All that is known of a failed run, as plain text for g_free. */
static char *describe_failed_run(const json_t *run)
{
    GString *out = g_string_new(NULL);
    size_t i;
    json_t *difference;
    json_array_foreach (json_object_get(run, "differences"), i, difference) {
        g_autofree char *heading = g_strdup_printf("A difference in %s", text_at(difference, "what"));
        append_block(out, heading, text_at(difference, "detail"));
    }
    append_block(out, "The last lines of the daemon's output", text_at(run, "daemon_log"));
    append_block(out, "Its tasks", text_at(run, "dump"));
    if (is_kind(run, "seeded")) {
        append_injections(out, json_object_get(run, "injections"));
        append_block(out, "To replay it", text_at(run, "replay"));
        if (json_is_true(json_object_get(run, "monitor_stepped_in")))
            g_string_append(out,
                            "The monitor had to step in for a task that did not come back, so the replay "
                            "may not be exact.\n");
    }
    return g_string_free(out, false);
}

static int count_runs(const json_t *runs, const char *kind, bool only_failed)
{
    int count = 0;
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run)
        count += is_kind(run, kind) && (!only_failed || run_failed(run));
    return count;
}

static void print_seed_line(FILE *stream, const json_t *runs)
{
    int seeds = count_runs(runs, "seeded", false), failed = count_runs(runs, "seeded", true), listed = 0;
    if (seeds == 0)
        return;
    g_autofree char *name = g_strdup_printf("%d seed%s", seeds, seeds == 1 ? "" : "s");
    fprintf(stream, "  %-20s", name);
    term_print(stream, failed ? STYLE_BAD : STYLE_GOOD, failed ? "%d failed" : "the same", failed);
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run)
        if (is_kind(run, "seeded") && run_failed(run) && listed++ < MAX_LISTED_SEEDS)
            fprintf(stream, "%s %lld", listed == 1 ? ":" : ",",
                    json_integer_value(json_object_get(run, "seed")));
    fputs(listed > MAX_LISTED_SEEDS ? ", ...\n" : "\n", stream);
}

static void print_overview(FILE *stream, const json_t *runs)
{
    g_autofree char *name = g_strdup_printf("%d native runs", count_runs(runs, "native", false));
    g_autofree char *ending = term_text(text_at(json_array_get(runs, 0), "ending"));
    fprintf(stream, "  %-20s%s\n", name, ending);
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run) {
        if (!is_kind(run, "green"))
            continue;
        const char *fault = json_is_true(json_object_get(run, "hung")) ? "hung" : "differs";
        fprintf(stream, "  %-20s", text_at(run, "name"));
        term_print(stream, run_failed(run) ? STYLE_BAD : STYLE_GOOD, "%s",
                   run_failed(run) ? fault : "the same");
        fputc('\n', stream);
    }
    print_seed_line(stream, runs);
}

/* The failure with the fewest injections is the easiest to understand. */
static void print_plainest_failure(FILE *stream, const json_t *runs, const char *kind)
{
    const json_t *plainest = NULL;
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run)
        if (is_kind(run, kind) && run_failed(run) &&
            (!plainest || json_array_size(json_object_get(run, "injections")) <
                              json_array_size(json_object_get(plainest, "injections"))))
            plainest = run;
    if (!plainest)
        return;
    g_autofree char *description = describe_failed_run(plainest);
    fputc('\n', stream);
    term_print(stream, STYLE_BOLD, "%s", text_at(plainest, "name"));
    fputs(" (- native, + this run)\n", stream);
    report_print_quoted(stream, "  ", description);
}

void check_print(FILE *stream, json_t *report)
{
    const json_t *runs = json_object_get(report, "runs");
    bool same = strcmp(text_at(report, "verdict"), "same") == 0;
    bool green = json_is_true(json_object_get(report, "green"));
    print_overview(stream, runs);
    print_plainest_failure(stream, runs, "green");
    print_plainest_failure(stream, runs, "seeded");
    fputc('\n', stream);
    term_print(stream,
               !same   ? STYLE_BAD
               : green ? STYLE_GOOD
                       : STYLE_WARNING,
               "%s", text_at(report, "summary"));
    fputc('\n', stream);
    size_t i;
    json_t *note;
    json_array_foreach (json_object_get(report, "notes"), i, note)
        report_print_wrapped(stream, "- ", json_string_value(note));
}

static void append_case(GString *out, const char *name, double seconds, const char *fault,
                        const char *message, const char *body)
{
    g_autofree char *safe_message = report_markup(message);
    g_autofree char *safe_body = report_markup(body);
    g_string_append_printf(out, "    <testcase classname=\"greenshim.check\" name=\"%s\" time=\"%.3f\"", name,
                           seconds);
    if (fault)
        g_string_append_printf(out, ">\n      <%s message=\"%s\">%s</%s>\n    </testcase>\n", fault,
                               safe_message, safe_body, fault);
    else
        g_string_append(out, "/>\n");
}

static void append_cases(GString *out, const json_t *report)
{
    const json_t *error = json_object_get(report, "error");
    size_t i;
    json_t *run;
    json_array_foreach (json_object_get(report, "runs"), i, run) {
        g_autofree char *description = run_failed(run) ? describe_failed_run(run) : g_strdup("");
        if (!is_kind(run, "native"))
            append_case(out, text_at(run, "name"), number_at(run, "seconds"),
                        run_failed(run) ? "failure" : NULL, text_at(report, "summary"), description);
    }
    if (json_is_object(error))
        append_case(out, "check", 0, "error", text_at(error, "cause"), text_at(error, "log"));
}

void check_render_junit(GString *out, json_t *report)
{
    const json_t *runs = json_object_get(report, "runs");
    int errors = json_is_object(json_object_get(report, "error"));
    int tests = count_runs(runs, "green", false) + count_runs(runs, "seeded", false) + errors;
    int failures = count_runs(runs, "green", true) + count_runs(runs, "seeded", true);
    g_autofree char *name = report_markup(text_at(report, "command_line"));
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                           "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\">\n",
                           name, tests, failures, errors);
    append_cases(out, report);
    g_string_append_printf(out, "    <system-out>%s\n", text_at(report, "summary"));
    size_t i;
    json_t *note;
    json_array_foreach (json_object_get(report, "notes"), i, note) {
        g_autofree char *safe = report_markup(json_string_value(note));
        g_string_append_printf(out, "%s\n", safe);
    }
    g_string_append(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
