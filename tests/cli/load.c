/* The samples are the real output of wrk 4.1, ab 2.3, sysbench 1.0 and redis-benchmark 7.0. */
#include <criterion/criterion.h>
#include <math.h>

#include "cli/bench/load.h"
#include "cli/bench/metric.h"

TestSuite(load, .timeout = 60);

static json_t *figures;
static const char *tool;

static char *sample(const char *name)
{
    g_autofree char *path = g_build_filename(SAMPLES, name, NULL);
    char *text;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return text;
}

/* Returns the problem, or "" if there is none. */
static const char *read_output(const char *command, const char *output, const char *pattern)
{
    static char *problem;
    g_autoptr(GArray) metrics = g_array_new(false, false, sizeof(struct user_metric));
    g_autoptr(GRegex) regex = pattern ? g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL) : NULL;
    if (regex)
        g_array_append_vals(metrics, &(struct user_metric){{.name = "own"}, regex}, 1);
    json_decref(figures);
    g_free(problem);
    figures = json_object();
    problem = load_read(command, output, metrics, figures, &tool);
    return problem ? problem : "";
}

static const char *read_sample(const char *name)
{
    g_autofree char *text = sample(name);
    return read_output("./load", text, NULL);
}

static void expect_figure(const char *name, double expected)
{
    const json_t *figure = json_object_get(figures, name);
    cr_expect(figure && fabs(json_number_value(figure) - expected) <= expected * 1e-9,
              "%s is %g, expected %g", name, figure ? json_number_value(figure) : NAN, expected);
}

Test(load, wrk_in_microseconds_and_milliseconds)
{
    cr_assert_str_empty(read_sample("wrk-micro.txt"));
    cr_expect_str_eq(tool, "wrk");
    expect_figure("throughput", 12764.92);
    expect_figure("requests", 14040);
    expect_figure("errors", 0);
    expect_figure("latency_mean", 78.45e-6);
    expect_figure("latency_p50", 75e-6);
    expect_figure("latency_p90", 93e-6);
    expect_figure("latency_p99", 153e-6);
    expect_figure("latency_max", 1.15e-3);
}

Test(load, wrk_in_seconds_minutes_and_hours)
{
    cr_assert_str_empty(read_sample("wrk-seconds.txt"));
    expect_figure("latency_p99", 1.2);
    expect_figure("latency_max", 1.2);
    cr_assert_str_empty(read_sample("wrk-minutes.txt"));
    expect_figure("latency_mean", 1.03 * 60);
    expect_figure("throughput", 0.02);

    g_autofree char *minutes = sample("wrk-minutes.txt");
    g_autoptr(GString) hours = g_string_new(minutes);
    g_string_replace(hours, "1.03m", "1.03h", 0);
    cr_assert_str_empty(read_output("wrk", hours->str, NULL));
    expect_figure("latency_p50", 1.03 * 3600);
}

Test(load, wrk_without_percentiles)
{
    cr_assert_str_empty(read_sample("wrk-plain.txt"));
    expect_figure("latency_mean", 243.78e-6);
    cr_expect_null(json_object_get(figures, "latency_p99"));
}

Test(load, a_load_that_mostly_fails_gives_no_figure)
{
    cr_expect_str_eq(read_sample("wrk-non2xx.txt"), "the load failed: 26562 errors in 26562 requests");
    cr_expect_str_eq(read_sample("ab-non2xx.txt"), "the load failed: 50 errors in 50 requests");
    cr_expect_str_eq(read_sample("wrk-dropped.txt"), "the load completed no request");
    expect_figure("errors", 5526);
}

Test(load, ab)
{
    cr_assert_str_empty(read_sample("ab.txt"));
    cr_expect_str_eq(tool, "ab");
    expect_figure("throughput", 3780.15);
    expect_figure("requests", 200);
    expect_figure("errors", 0);
    expect_figure("latency_mean", 1.058e-3);
    expect_figure("latency_p95", 1e-3);
    expect_figure("latency_p99", 2e-3);
}

Test(load, sysbench_on_a_database)
{
    cr_assert_str_empty(read_sample("sysbench-oltp.txt"));
    cr_expect_str_eq(tool, "sysbench");
    expect_figure("throughput", 3793 / 2.0161);
    expect_figure("requests", 3793);
    expect_figure("errors", 77);
    expect_figure("latency_mean", 4.23e-3);
    expect_figure("latency_p95", 8.13e-3);
    expect_figure("latency_max", 22.77e-3);
}

Test(load, sysbench_in_its_other_tests)
{
    cr_assert_str_empty(read_sample("sysbench-cpu.txt"));
    expect_figure("throughput", 4721 / 1.0001);
    cr_assert_str_empty(read_sample("sysbench-memory.txt"));
    expect_figure("latency_p99", 0);
    cr_expect_null(json_object_get(figures, "latency_p95"));
}

Test(load, redis_benchmark)
{
    cr_assert_str_empty(read_sample("redis-full.txt"));
    cr_expect_str_eq(tool, "redis-benchmark");
    expect_figure("throughput", 95238.09);
    expect_figure("requests", 2000);
    expect_figure("latency_mean", 0.032e-3);
    expect_figure("latency_p50", 0.031e-3);
    expect_figure("latency_p95", 0.047e-3);
    expect_figure("latency_p99", 0.095e-3);
    expect_figure("latency_max", 0.295e-3);
}

Test(load, redis_benchmark_with_two_tests_in_each_format)
{
    double combined = 4000 / (2000 / 95238.09 + 2000 / 100000.0);
    cr_assert_str_empty(read_sample("redis-two.txt"));
    expect_figure("throughput", combined);
    expect_figure("requests", 4000);
    expect_figure("latency_max", 0.327e-3);
    cr_assert_str_empty(read_sample("redis-csv.txt"));
    expect_figure("throughput", combined);
    expect_figure("latency_p99", 0.079e-3);
    cr_assert_str_empty(read_sample("redis-quiet.txt"));
    expect_figure("throughput", 100000);
    expect_figure("latency_p50", 0.031e-3);
}

Test(load, windows_line_ends)
{
    g_autofree char *text = sample("redis-two.txt");
    g_autoptr(GString) output = g_string_new(text);
    g_string_replace(output, "\n", "\r\n", 0);
    cr_assert_str_empty(read_output("./load", output->str, NULL));
    expect_figure("latency_max", 0.327e-3);
}

Test(load, silence_is_an_error_only_from_a_known_tool)
{
    cr_expect_str_eq(read_output("/usr/bin/wrk -d1 URL >/dev/null", "", NULL),
                     "cannot read the throughput from the output of wrk");
    cr_expect_str_empty(read_output("./about-wrk", "\xff done", NULL));
    cr_expect_null(tool);
}

Test(load, a_metric_of_the_user)
{
    cr_assert_str_empty(read_output("./load", "ops 1\rops 2\nops 1,234,567.5\r\n", "^ops (\\S+)$"));
    expect_figure("own", 1234567.5);
    cr_assert_str_empty(read_output("./load", "took 2.5e-3", "[0-9][0-9.e-]*"));
    expect_figure("own", 0.0025);
    cr_expect(strstr(read_output("./load", "ops 1,5", "ops (\\S+)"), "'1,5' is not a number"));
    cr_expect(strstr(read_output("./load", "ops inf", "ops (\\S+)"), "'inf' is not a number"));
    cr_expect(strstr(read_output("./load", "", "ops (\\S+)"), "nothing in the output matches"));
}

static void mutate(GString *text, GRand *random)
{
    static const char *const pieces[] = {"0", "0.00", "-1", "1e999", "nan", "us",
                                         "h", "\n",   "\r", " ",     "\"",  "\xff"};
    gssize at = g_rand_int_range(random, 0, (int)text->len + 1);
    gssize length = g_rand_int_range(random, 0, (int)MIN(text->len - at, 256) + 1);
    g_autofree char *copy = g_strndup(text->str + at, length);
    g_autofree char *nines = g_strnfill(g_rand_int_range(random, 290, 320), '9');
    gssize digit = at + (gssize)strcspn(text->str + at, "0123456789");
    switch (g_rand_int_range(random, 0, 5)) {
    case 0:
        g_string_erase(text, at, length);
        break;
    case 1:
        g_string_insert(text, g_rand_int_range(random, 0, (int)text->len + 1), copy);
        break;
    case 2:
        g_string_insert(text, digit, nines);
        break;
    case 3:
        g_string_erase(text, digit, (gssize)strspn(text->str + digit, "0123456789."));
        g_string_insert(text, digit, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        break;
    default:
        g_string_truncate(text, at);
    }
}

/* Returns whether the output was accepted. */
static bool expect_problem_or_sane_figures(const char *output)
{
    if (*read_output("wrk", output, NULL))
        return false;
    const char *name;
    json_t *figure;
    json_object_foreach (figures, name, figure)
        cr_assert(isfinite(json_number_value(figure)) && json_number_value(figure) >= 0, "%s in: %s", name,
                  output);
    cr_assert(json_number_value(json_object_get(figures, "throughput")) > 0, "no throughput in: %s", output);
    return true;
}

Test(load, mutated_samples_give_a_problem_or_sane_figures)
{
    enum { MUTANTS = 150, MOST_MUTATIONS = 6 };
    g_autoptr(GDir) folder = g_dir_open(SAMPLES, 0, NULL);
    int accepted = 0, tried = 0;
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *original = sample(name);
        g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
        for (int i = 0; i < MUTANTS; i++, tried++) {
            g_autoptr(GString) text = g_string_new(original);
            for (int left = g_rand_int_range(random, 0, MOST_MUTATIONS); left >= 0; left--)
                mutate(text, random);
            accepted += expect_problem_or_sane_figures(text->str);
        }
    }
    cr_expect(accepted > tried / 10 && accepted < tried, "%d of %d were accepted", accepted, tried);
}
