#include "cli/bench/load.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "cli/bench/metric.h"
#include "cli/harness/report.h"

#define DIGITS "[0-9]+(?:\\.[0-9]+)?"
#define VALUE "(" DIGITS ")"
#define WRK_TIME "(" DIGITS "(?:us|ms|s|m|h))"
#define CSV_FIELDS(n) "^(?:\"[^\"\n]*\",){" #n "}\"" VALUE "\""
#define REDIS_FIELDS(n) "p99 +max\n(?: +" DIGITS "){" #n "} +" VALUE
#define MS 1e-3

/* How several matches become one figure, as when redis-benchmark runs a list of tests. */
enum merge { SUM, MEAN, WORST, RATE };

struct rule {
    const char *metric;
    enum merge merge;
    double scale;
    const char *pattern; /* every group in it is a value */
};

static const struct rule wrk_rules[] = {
    {"throughput", RATE, 1, "^Requests/sec: +" VALUE},
    {"requests", SUM, 1, "^ +" VALUE " requests in "},
    {"errors", SUM, 1, "Socket errors: connect " VALUE ", read " VALUE ", write " VALUE ", timeout " VALUE},
    {"errors", SUM, 1, "Non-2xx or 3xx responses: " VALUE},
    {"latency_mean", MEAN, 1, "^ +Latency +" WRK_TIME},
    {"latency_max", WORST, 1, "^ +Latency +[0-9]\\S+ +\\S+ +" WRK_TIME},
    {"latency_p50", WORST, 1, "^ +50% +" WRK_TIME},
    {"latency_p90", WORST, 1, "^ +90% +" WRK_TIME},
    {"latency_p99", WORST, 1, "^ +99% +" WRK_TIME},
    {0},
};

static const struct rule ab_rules[] = {
    {"throughput", RATE, 1, "^Requests per second: +" VALUE},
    {"requests", SUM, 1, "^Complete requests: +" VALUE},
    {"errors", SUM, 1, "^(?:Failed requests|Write errors|Non-2xx responses): +" VALUE},
    {"latency_mean", MEAN, MS, "^Time per request: +" VALUE " \\[ms\\] \\(mean\\)"},
    {"latency_p50", WORST, MS, "^ +50% +" VALUE},
    {"latency_p90", WORST, MS, "^ +90% +" VALUE},
    {"latency_p95", WORST, MS, "^ +95% +" VALUE},
    {"latency_p99", WORST, MS, "^ +99% +" VALUE},
    {"latency_max", WORST, MS, "^ +100% +" VALUE},
    {0},
};

/* A request is one of sysbench's events, such as a transaction. Only some of its tests print a rate. */
static const struct rule sysbench_rules[] = {
    {"requests", SUM, 1, "^ +total number of events: +" VALUE},
    {"duration", SUM, 1, "^ +total time: +" VALUE "s"},
    {"errors", SUM, 1, "^ +(?:ignored errors|reconnects): +" VALUE},
    {"latency_mean", MEAN, MS, "^ +avg: +" VALUE},
    {"latency_max", WORST, MS, "^ +max: +" VALUE},
    {"latency_p50", WORST, MS, "^ +50th percentile: +" VALUE},
    {"latency_p90", WORST, MS, "^ +90th percentile: +" VALUE},
    {"latency_p95", WORST, MS, "^ +95th percentile: +" VALUE},
    {"latency_p99", WORST, MS, "^ +99th percentile: +" VALUE},
    {0},
};

static const struct rule redis_rules[] = {
    {"throughput", RATE, 1, VALUE " requests per second"},
    {"requests", SUM, 1, VALUE " requests completed in "},
    {"latency_p50", WORST, MS, "requests per second, p50=" VALUE " msec"},
    {"latency_mean", MEAN, MS, REDIS_FIELDS(0)},
    {"latency_p50", WORST, MS, REDIS_FIELDS(2)},
    {"latency_p95", WORST, MS, REDIS_FIELDS(3)},
    {"latency_p99", WORST, MS, REDIS_FIELDS(4)},
    {"latency_max", WORST, MS, REDIS_FIELDS(5)},
    {"throughput", RATE, 1, CSV_FIELDS(1)},
    {"latency_mean", MEAN, MS, CSV_FIELDS(2)},
    {"latency_p50", WORST, MS, CSV_FIELDS(4)},
    {"latency_p95", WORST, MS, CSV_FIELDS(5)},
    {"latency_p99", WORST, MS, CSV_FIELDS(6)},
    {"latency_max", WORST, MS, CSV_FIELDS(7)},
    {0},
};

static const struct tool {
    const char *name;
    const char *signature; /* in its output */
    const struct rule *rules;
} tools[] = {
    {"wrk", "^Running \\S+ test @ |^ +Thread Stats ", wrk_rules},
    {"ab", "^This is ApacheBench|^Complete requests: ", ab_rules},
    {"sysbench", "^sysbench [0-9]|^ +total number of events: ", sysbench_rules},
    {"redis-benchmark", "^====== .* ======$|requests per second, p50=|^\"test\",\"rps\"", redis_rules},
};

static const struct tool *tool_that_printed(const char *output)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        if (g_regex_match_simple(tools[i].signature, output, G_REGEX_MULTILINE, 0))
            return &tools[i];
    return NULL;
}

static const struct tool *tool_named_by(const char *command)
{
    g_autofree char *program = g_strndup(command, strcspn(command, " \t"));
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        if (strcmp(basename(program), tools[i].name) == 0)
            return &tools[i];
    return NULL;
}

static double value_with_unit(const char *text)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {{"us", 1e-6}, {"ms", 1e-3}, {"m", 60}, {"h", 3600}};
    char *unit;
    double value = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcmp(unit, units[i].unit) == 0)
            return value * units[i].seconds;
    return value;
}

static GArray *matching_values(const struct rule *rule, const char *output)
{
    GArray *values = g_array_new(false, false, sizeof(double));
    g_autoptr(GRegex) regex = g_regex_new(rule->pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        for (int group = 1; group < g_match_info_get_match_count(match); group++) {
            g_autofree char *text = g_match_info_fetch(match, group);
            double value = value_with_unit(text) * rule->scale;
            g_array_append_val(values, value);
        }
    }
    return values;
}

/* Runs of the same number of requests, one after another, have the harmonic mean as their rate. */
static double harmonic_mean(const double *rates, size_t count)
{
    double time = 0;
    for (size_t i = 0; i < count; i++)
        time += 1 / rates[i];
    return (double)count / time;
}

static void apply_rule(const struct rule *rule, const char *output, json_t *figures)
{
    g_autoptr(GArray) array = matching_values(rule, output);
    const double *values = (double *)array->data;
    size_t count = array->len;
    if (count == 0)
        return;
    double mean = gsl_stats_mean(values, 1, count);
    double merged[] = {
        [SUM] = number_at(figures, rule->metric) + round(mean * (double)count * 1e6) / 1e6,
        [MEAN] = mean,
        [WORST] = gsl_stats_max(values, 1, count),
        [RATE] = harmonic_mean(values, count),
    };
    json_object_set_new(figures, rule->metric, json_real(merged[rule->merge]));
}

static void read_tool(const struct tool *tool, const char *output, json_t *figures)
{
    json_object_set_new(figures, "errors", json_real(0));
    for (const struct rule *rule = tool->rules; rule->metric; rule++)
        apply_rule(rule, output, figures);
    double duration = number_at(figures, "duration");
    if (duration > 0 && json_object_get(figures, "requests"))
        json_object_set_new(figures, "throughput", json_real(number_at(figures, "requests") / duration));
    json_object_del(figures, "duration");
}

/* The last match counts, since a summary follows any lines of progress. */
static char *last_capture(const GRegex *regex, const char *output)
{
    char *text = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(text);
        text = g_match_info_fetch(match, MIN(g_regex_get_capture_count(regex), 1));
    }
    return text;
}

static bool parse_number(const char *text, double *value)
{
    g_autoptr(GString) digits = g_string_new(text);
    if (g_regex_match_simple("^[1-9][0-9]{0,2}(,[0-9]{3})+(\\.[0-9]+)?$", text, G_REGEX_RAW, 0))
        g_string_replace(digits, ",", "", 0);
    char *end;
    *value = g_ascii_strtod(digits->str, &end);
    return end != digits->str && !*end && isfinite(*value);
}

static char *read_user_metric(const struct user_metric *user, const char *output, json_t *figures)
{
    const char *name = user->metric.name;
    g_autofree char *text = last_capture(user->regex, output);
    double value;
    if (!text)
        return g_strdup_printf("--metric %s: nothing in the output matches '%s'", name,
                               g_regex_get_pattern(user->regex));
    if (!parse_number(g_strstrip(text), &value))
        return g_strdup_printf("--metric %s: '%s' is not a number (put parentheses round the number)", name,
                               text);
    json_object_set_new(figures, name, json_real(value));
    return NULL;
}

static char *judge(const json_t *figures)
{
    double requests = number_at(figures, "requests"), errors = number_at(figures, "errors");
    if (json_object_get(figures, "throughput") && number_at(figures, "throughput") <= 0)
        return g_strdup("the load completed no request");
    if (requests > 0 && errors >= requests / 2)
        return g_strdup_printf("the load failed: %.0f errors in %.0f requests", errors, requests);
    return NULL;
}

char *load_read(const char *command, const char *output, const GArray *user_metrics, json_t *figures,
                const char **tool)
{
    g_autofree char *valid = g_utf8_make_valid(output, -1);
    g_autoptr(GString) text = g_string_new(valid);
    g_string_replace(text, "\r\n", "\n", 0);
    g_strdelimit(text->str, "\r", '\n');

    const struct tool *printer = tool_that_printed(text->str);
    *tool = printer ? printer->name : NULL;
    if (printer)
        read_tool(printer, text->str, figures);
    for (guint i = 0; i < user_metrics->len; i++) {
        char *problem =
            read_user_metric(&g_array_index(user_metrics, struct user_metric, i), text->str, figures);
        if (problem)
            return problem;
    }
    const struct tool *expected = printer ? printer : tool_named_by(command);
    if (expected && user_metrics->len == 0 && !json_object_get(figures, "throughput"))
        return g_strdup_printf("cannot read the throughput from the output of %s", expected->name);
    return judge(figures);
}
