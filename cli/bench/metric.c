#include "cli/bench/metric.h"

#include <math.h>

const struct metric builtin_metrics[] = {
    {"throughput", "Throughput", "1/s", BETTER_HIGHER, SOURCE_LOAD},
    {"wall_time", "Wall time", "s", BETTER_LOWER, SOURCE_SYSTEM},
    {"latency_mean", "Latency, mean", "s", BETTER_LOWER, SOURCE_LOAD},
    {"latency_p50", "Latency, p50", "s", BETTER_LOWER, SOURCE_LOAD},
    {"latency_p90", "Latency, p90", "s", BETTER_LOWER, SOURCE_LOAD},
    {"latency_p95", "Latency, p95", "s", BETTER_LOWER, SOURCE_LOAD},
    {"latency_p99", "Latency, p99", "s", BETTER_LOWER, SOURCE_LOAD},
    {"latency_max", "Latency, max", "s", BETTER_LOWER, SOURCE_LOAD},
    {"requests", "Requests", "", BETTER_NEITHER, SOURCE_LOAD},
    {"errors", "Errors", "", BETTER_LOWER, SOURCE_LOAD},
    {"cpu_per_request", "CPU per request", "s", BETTER_LOWER, SOURCE_SYSTEM},
    {"cpu_time", "CPU time", "s", BETTER_LOWER, SOURCE_SYSTEM},
    {"peak_memory", "Peak memory", "B", BETTER_LOWER, SOURCE_SYSTEM},
    {"kernel_threads", "Kernel threads", "", BETTER_LOWER, SOURCE_SYSTEM},
    {"switches_per_request", "Context switches per request", "", BETTER_LOWER, SOURCE_SYSTEM},
    {"context_switches", "Context switches", "", BETTER_LOWER, SOURCE_SYSTEM},
    {0},
};

const struct metric *metric_builtin(const char *name)
{
    for (const struct metric *metric = builtin_metrics; metric->name; metric++)
        if (g_ascii_strcasecmp(name, metric->name) == 0)
            return metric;
    return NULL;
}

/* For each unit, from the largest multiple down. */
static const struct {
    const char *unit;
    double size;
    const char *suffix;
} multiples[] = {
    {"1/s", 1e6, "M/s"},    {"1/s", 1e3, "k/s"}, {"1/s", 1, "/s"},       {"s", 1, " s"},
    {"s", 1e-3, " ms"},     {"s", 1e-6, " µs"},  {"B", 1 << 30, " GiB"}, {"B", 1 << 20, " MiB"},
    {"B", 1 << 10, " KiB"}, {"", 1e9, "G"},      {"", 1e6, "M"},         {"", 1, ""},
};

char *metric_format(double value, const char *unit)
{
    if (value == 0)
        return g_strdup("0");
    double size = 1;
    const char *suffix = "";
    for (size_t i = 0; i < G_N_ELEMENTS(multiples); i++) {
        if (strcmp(unit, multiples[i].unit) != 0)
            continue;
        size = multiples[i].size;
        suffix = multiples[i].suffix;
        if (fabs(value) >= size)
            break;
    }
    double scaled = value / size;
    gboolean is_count = !*suffix && fabs(scaled / round(scaled) - 1) < 1e-9;
    int decimals = is_count ? 0 : CLAMP(2 - (int)floor(log10(fabs(scaled))), 0, 9);
    return g_strdup_printf("%.*f%s", decimals, scaled, suffix);
}

char *metric_format_ratio(double ratio)
{
    return g_strdup_printf(ratio >= 0.1 ? "%.2f" : "%#.2g", ratio);
}
