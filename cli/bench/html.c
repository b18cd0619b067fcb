/* The report as one page that needs nothing else. */
#include "cli/bench/plot.h"
#include "cli/bench/render.h"
#include "cli/harness/report.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 48rem;\n"
    "       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }\n"
    "h1 { font-size: 1rem; color: #59636e; margin: 0; }\n"
    "h2 { font-size: 1.6rem; line-height: 1.25; margin: 2rem 0 .5rem; }\n"
    "code, pre { font: .875rem/1.5 ui-monospace, monospace; white-space: pre-wrap; }\n"
    "pre { background: #f6f8fa; padding: .6rem .8rem; border-radius: 6px; }\n"
    ".scroll { overflow-x: auto; }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; overflow-wrap: "
    "normal; }\n"
    "th, td { padding: .3rem .6rem; border-bottom: 1px solid #d1d9e0; text-align: right; white-space: "
    "nowrap; }\n"
    "tbody th { text-align: left; font-weight: normal; white-space: normal; padding-left: 0; }\n"
    ".better { color: #1a7f37; } .worse { color: #cf222e; }\n"
    "figure { margin: 1.5rem 0; } svg { width: 100%; height: auto; }\n"
    "figcaption, dt { color: #59636e; } figcaption { font-size: .875rem; }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1rem; align-items: baseline; }\n"
    "dd { margin: 0; }\n"
    "</style>\n";

static void append_text(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *safe = report_markup(text);
    g_string_append_printf(out, "%s%s%s", before, safe, after);
}

static void append_table(GString *out, const json_t *result)
{
    g_string_append(out, "<div class=\"scroll\"><table>\n<thead><tr>");
    for (int column = 0; column < CELLS; column++)
        append_text(out, "<th scope=\"col\">", bench_headings[column], "</th>");
    g_string_append(out, "</tr></thead>\n<tbody>\n");
    const char *name;
    json_t *row;
    json_object_foreach (json_object_get(result, "metrics"), name, row) {
        g_auto(GStrv) cells = bench_cells(row);
        append_text(out, "<tr><th scope=\"row\">", cells[CELL_LABEL], "</th>");
        for (int column = CELL_NATIVE; column < CELL_CHANGE; column++)
            append_text(out, "<td>", cells[column], "</td>");
        append_text(out, "<td class=\"", text_at(row, "change"), "\">");
        append_text(out, "", cells[CELL_CHANGE], "</td></tr>\n");
    }
    g_string_append(out, "</tbody>\n</table></div>\n");
}

static void append_headline(GString *out, const char *tag, const json_t *report, const json_t *result)
{
    g_autofree char *headline = bench_headline(report, result);
    g_string_append_printf(out, "<%s class=\"%s\">", tag, text_at(bench_deciding_row(result), "change"));
    append_text(out, "", headline, "");
    g_string_append_printf(out, "</%s>\n", tag);
}

static void append_result(GString *out, const json_t *report, const json_t *result)
{
    append_headline(out, "h2", report, result);
    append_text(out, "<p>", text_at(result, "summary"), "</p>\n");
    append_table(out, result);
    g_string_append(out, "<ul>\n");
    size_t i;
    json_t *note;
    json_array_foreach (json_object_get(result, "notes"), i, note)
        append_text(out, "<li>", json_string_value(note), "</li>\n");
    g_string_append(out, "</ul>\n<figure>\n");
    plot_ratios(out, result);
    g_string_append(out, "<figcaption>Each ratio with its interval. One that crosses 1 shows no measurable "
                         "difference.</figcaption>\n</figure>\n<figure>\n");
    plot_rounds(out, result);
    append_text(out, "<figcaption>", text_at(bench_deciding_row(result), "label"),
                " in each round.</figcaption>\n</figure>\n");
}

static void append_sweep(GString *out, const json_t *report, const json_t *results)
{
    append_text(out, "<h2>Sweep over ", text_at(report, "parameter"), "</h2>\n<ul>\n");
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result)
        append_headline(out, "li", report, result);
    g_string_append(out, "</ul>\n<figure>\n");
    plot_sweep(out, text_at(report, "parameter"), results);
    g_string_append(out, "</figure>\n");
}

static void append_fact(GString *out, const char *name, const char *value)
{
    if (!*value)
        return;
    append_text(out, "<dt>", name, "</dt>");
    append_text(out, "<dd><code>", value, "</code></dd>\n");
}

static void append_procedure(GString *out, const json_t *method)
{
    g_string_append_printf(out,
                           "<p>Each of %.0f rounds has one native and one green run, and the side that goes "
                           "first alternates. ",
                           number_at(method, "rounds"));
    g_string_append_printf(
        out,
        *text_at(method, "load")
            ? "A run starts the daemon afresh, waits until it is up, runs the load to warm it up "
              "(%.0f×), runs the load again to measure, and stops the daemon. The load never "
              "runs under the shim. "
            : "A run times the command. Warm-up rounds (%.0f) came first and do not count. ",
        number_at(method, "warmups"));
    g_string_append_printf(
        out,
        "CPU time, memory, kernel threads and context switches cover the whole process "
        "tree.</p>\n<p>Figures are geometric means over the rounds. A ratio is green over native, "
        "with a %.0f%% interval from Student's t on the logarithms of the rounds' ratios. A "
        "difference is measurable if that interval leaves out 1.</p>\n",
        number_at(method, "confidence") * 100);
}

static void append_method(GString *out, const json_t *report)
{
    const json_t *method = json_object_get(report, "method"), *machine = json_object_get(report, "machine");
    g_string_append(out, "<h2>Method</h2>\n");
    append_procedure(out, method);
    g_string_append(out, "<dl>\n");
    append_fact(out, "Command", text_at(report, "command_line"));
    append_fact(out, "Load", text_at(method, "load"));
    append_fact(out, "Prepare", text_at(method, "prepare"));
    append_fact(out, "Ready", text_at(method, "ready"));
    append_fact(out, "Its CPUs", text_at(method, "daemon_cpus"));
    append_fact(out, "Load's CPUs", text_at(method, "load_cpus"));
    size_t i;
    json_t *setting;
    json_array_foreach (json_object_get(report, "settings"), i, setting)
        append_fact(out, "Setting", json_string_value(setting));
    g_autofree char *host = g_strdup_printf("%.0f × %s, Linux %s", number_at(machine, "cpus"),
                                            text_at(machine, "cpu"), text_at(machine, "kernel"));
    append_fact(out, "Machine", host);
    append_fact(out, "greenshim", text_at(report, "greenshim"));
    append_fact(out, "Date", text_at(report, "date"));
    g_string_append(out, "</dl>\n");
}

void bench_render_html(GString *out, json_t *report)
{
    const char *command = text_at(report, "command_line");
    const json_t *error = json_object_get(report, "error");
    g_string_append(out, head);
    append_text(out, "<title>greenshim bench: ", command, "</title>\n</head>\n<body>\n");
    append_text(out, "<h1>greenshim bench</h1>\n<pre>", command, "</pre>\n");
    if (json_is_object(error))
        append_text(out, "<h2 class=\"worse\">The benchmark failed</h2>\n<p>", text_at(error, "cause"),
                    "</p>\n");
    if (*text_at(error, "log"))
        append_text(out, "<pre>", text_at(error, "log"), "</pre>\n");

    json_auto_t *results = bench_finished_results(report);
    if (json_array_size(results) > 1)
        append_sweep(out, report, results);
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result)
        append_result(out, report, result);
    append_method(out, report);
    g_string_append(out, "</body>\n</html>\n");
}
