#include "cli/bench/summary.h"

#include "cli/bench/explain.h"
#include "cli/bench/ratio.h"

double round_figure(const json_t *round, const char *side, const char *metric)
{
    return number_at(json_object_get(round, side), metric);
}

/* Gathers one side's figure from every round, and says whether they all have it. */
static bool gather(const json_t *rounds, const char *side, const char *metric, double *values)
{
    size_t i;
    json_t *round;
    json_array_foreach (rounds, i, round) {
        if (!json_object_get(json_object_get(round, side), metric))
            return false;
        values[i] = round_figure(round, side, metric);
    }
    return true;
}

static void add_row(json_t *rows, const json_t *rounds, const struct metric *metric)
{
    static const char *const changes[] = {
        [CHANGE_NONE] = "none", [CHANGE_BETTER] = "better", [CHANGE_WORSE] = "worse"};
    double native[json_array_size(rounds)], green[json_array_size(rounds)];
    if (metric->better == BETTER_NEITHER || !gather(rounds, "native", metric->name, native) ||
        !gather(rounds, "green", metric->name, green))
        return;
    struct ratio ratio = ratio_of(native, green, json_array_size(rounds));
    json_t *interval =
        ratio.exists ? json_pack("{sf sf sf}", "value", ratio.value, "low", ratio.low, "high", ratio.high)
                     : json_null();
    json_object_set_new(rows, metric->name,
                        json_pack("{ss ss ss sf sf so ss}", "label", metric->label, "unit", metric->unit,
                                  "better", metric->better == BETTER_HIGHER ? "higher" : "lower", "native",
                                  ratio.native, "green", ratio.green, "ratio", interval, "change",
                                  changes[ratio_change(&ratio, metric->better)]));
}

/* The first row is the one that decides the verdict. A load that reports its throughput often runs for a
 * fixed time, and then totals say nothing. */
static json_t *make_rows(const struct bench_plan *plan, const json_t *rounds)
{
    static const char *const superseded[][2] = {{"wall_time", "throughput"},
                                                {"cpu_time", "cpu_per_request"},
                                                {"context_switches", "switches_per_request"}};
    json_t *rows = json_object();
    add_row(rows, rounds, metric_builtin("throughput"));
    for (guint i = 0; i < plan->user_metrics->len; i++) {
        const struct metric *metric = &g_array_index(plan->user_metrics, struct user_metric, i).metric;
        if (strcmp(metric->name, "errors") != 0)
            add_row(rows, rounds, metric);
    }
    for (const struct metric *metric = builtin_metrics; metric->name; metric++)
        add_row(rows, rounds, metric);
    for (size_t i = 0; i < G_N_ELEMENTS(superseded); i++)
        if (json_object_get(rows, superseded[i][1]))
            json_object_del(rows, superseded[i][0]);
    return rows;
}

static const char *deciding_metric(json_t *rows)
{
    const char *name;
    json_t *row;
    json_object_foreach (rows, name, row)
        if (json_is_object(json_object_get(row, "ratio")))
            return name;
    return json_object_iter_key(json_object_iter(rows));
}

static json_t *sentence(const json_t *row, size_t rounds)
{
    const json_t *ratio = json_object_get(row, "ratio");
    g_autofree char *value = metric_format_ratio(number_at(ratio, "value"));
    g_autofree char *low = metric_format_ratio(number_at(ratio, "low"));
    g_autofree char *high = metric_format_ratio(number_at(ratio, "high"));
    return json_sprintf(
        "%s is %s times native (%.0f%% confidence: %s to %s, from %zu paired rounds; %s is better).",
        text_at(row, "label"), value, RATIO_CONFIDENCE * 100, low, high, rounds, text_at(row, "better"));
}

void summarize_result(const struct bench_plan *plan, json_t *result)
{
    const json_t *rounds = json_object_get(result, "rounds");
    json_t *rows = make_rows(plan, rounds);
    const char *decider = deciding_metric(rows);
    const json_t *row = json_object_get(rows, decider);
    const char *change = text_at(row, "change");
    const char *verdict = strcmp(change, "better") == 0  ? "faster"
                          : strcmp(change, "worse") == 0 ? "slower"
                                                         : "no measurable difference";
    json_object_set_new(result, "verdict", json_string(verdict));
    json_object_set_new(result, "verdict_metric", json_string(decider));
    json_object_set_new(result, "summary", sentence(row, json_array_size(rounds)));
    json_object_set_new(result, "metrics", rows);
    json_object_set_new(result, "notes", explain_result(plan, result));
}
