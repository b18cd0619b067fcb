#include "cli/bench/plot.h"

#include <math.h>

#include "cli/bench/render.h"
#include "cli/bench/summary.h"
#include "cli/harness/report.h"
#include "cli/term.h"

#define NATIVE_STYLE "pt 5 ps 0.8 lw 2 lc rgb '#59636e' title 'native'"
#define GREEN_STYLE "pt 7 ps 0.8 lw 2 lc rgb '#1a7f37' title 'green'"

enum { WIDTH = 760, CHART_HEIGHT = 280, ROW_HEIGHT = 26, AXIS_HEIGHT = 70, MAX_LABEL = 30, MAX_TICS = 12 };
enum { GREY = 0x59636e, GREEN = 0x1a7f37, RED = 0xcf222e };

/* Inside single quotes gnuplot expands neither backquotes nor macros. Its SVG driver lets an ampersand
 * through if it looks like the start of an entity, so a full-width one stands in. */
static void append_quoted(GString *script, const char *text)
{
    g_autofree char *line = term_text(text);
    g_autofree char *start = g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), MAX_LABEL));
    g_autoptr(GString) safe = g_string_new(start);
    g_string_replace(safe, "'", "''", 0);
    g_string_replace(safe, "&", "＆", 0);
    g_string_append_printf(script, "'%s'", safe->str);
}

static GString *new_script(int height)
{
    static int plots;
    GString *script = g_string_new("set encoding utf8\n");
    g_string_append_printf(
        script, "set terminal svg size %d,%d dynamic noenhanced font 'sans-serif,13' name 'plot%d'\n", WIDTH,
        height, ++plots);
    g_string_append(script, "set border 3 lc rgb '#818b98'\nset tics nomirror out textcolor rgb '#1f2328'\n"
                            "set key above right horizontal\n");
    return script;
}

static void draw(GString *out, const GString *script)
{
    g_autofree char *path = scratch_path("plot.gp");
    g_autofree char *svg = NULL;
    g_autofree char *messages = NULL;
    char *argv[] = {"gnuplot", "--default-settings", path, NULL};
    int status;
    bool drawn =
        g_file_set_contents(path, script->str, -1, NULL) &&
        g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &svg, &messages, &status, NULL) &&
        status == 0 && strstr(svg, "<svg");
    if (drawn) {
        g_string_append(out, strstr(svg, "<svg"));
        return;
    }
    complain("gnuplot could not draw a plot: %s", messages ? g_strstrip(messages) : "it did not start");
    g_string_append(out, "<p>gnuplot could not draw this plot.</p>\n");
}

static void append_ratio_axis(GString *script, double least, double most)
{
    double span = MAX(log(most / least), 0.1), margin = exp(span / 15);
    const char *tics = span < 0.4   ? "0.7, 0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.3, 1.4"
                       : span < 2   ? "0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 6"
                       : span < 7.5 ? "0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000"
                                    : "1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.1, 1, 10, 100, 1e3, 1e4, 1e5, 1e6";
    g_string_append_printf(script, "set logscale x\nset xrange [%f:%f]\nset xtics (%s)\nunset mxtics\n",
                           MAX(least / margin, 1e-6), most * margin, tics);
    g_string_append(script, "set xlabel 'green / native'\nset grid xtics lc rgb '#d1d9e0'\n"
                            "set arrow from 1, graph 0 to 1, graph 1 nohead lc rgb '#1f2328'\n");
}

void plot_ratios(GString *out, const json_t *result)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GString) points = g_string_new(NULL);
    double least = 1, most = 1;
    int count = 0;
    const char *name;
    json_t *row;
    json_object_foreach (json_object_get(result, "metrics"), name, row) {
        const json_t *ratio = json_object_get(row, "ratio");
        if (!json_is_object(ratio))
            continue;
        const char *change = text_at(row, "change");
        int colour = strcmp(change, "better") == 0 ? GREEN : strcmp(change, "worse") == 0 ? RED : GREY;
        double low = number_at(ratio, "low"), high = number_at(ratio, "high");
        least = MIN(least, low);
        most = MAX(most, high);
        g_string_append_printf(points, "%g %d %g %g %d\n", number_at(ratio, "value"), ++count, low, high,
                               colour);
        g_string_append(labels, "set label ");
        append_quoted(labels, text_at(row, "label"));
        g_string_append_printf(labels, " at graph -0.02, first %d right\n", count);
    }
    g_autoptr(GString) script = new_script(AXIS_HEIGHT + ROW_HEIGHT * count);
    append_ratio_axis(script, least, most);
    g_string_append_printf(
        script,
        "%sunset key\nunset ytics\nset border 1\nset lmargin at screen 0.3\nset yrange [%d.6:0.4]\n"
        "plot '-' using 1:2:3:4:5 with xerrorbars pt 7 ps 0.7 lw 2 lc rgb variable\n%se\n",
        labels->str, count, points->str);
    draw(out, script);
}

/* A chart of both sides. `points` has lines of: x, native, green. */
static void draw_sides(GString *out, const json_t *row, const char *axis, const char *tics, size_t count,
                       const char *points)
{
    g_autoptr(GString) script = new_script(CHART_HEIGHT);
    const char *unit = text_at(row, "unit");
    g_string_append(script, "set xlabel ");
    append_quoted(script, axis);
    g_string_append(script, "\nset ylabel ");
    append_quoted(script, text_at(row, "label"));
    g_string_append_printf(script,
                           "\nset format y '%%.1s %%c%s'\nset yrange [0:*]\nset offsets 0, 0, graph 0.1, 0\n"
                           "set grid ytics lc rgb '#d1d9e0'\nset xrange [0.5:%zu.5]\nset xtics %s\n"
                           "$points << END\n%sEND\n"
                           "plot $points using 1:2 with linespoints " NATIVE_STYLE
                           ", $points using 1:3 with linespoints " GREEN_STYLE "\n",
                           strcmp(unit, "1/s") == 0 ? "/s" : unit, count, tics, points);
    draw(out, script);
}

void plot_rounds(GString *out, const json_t *result)
{
    const json_t *rounds = json_object_get(result, "rounds");
    const char *metric = text_at(result, "verdict_metric");
    g_autoptr(GString) points = g_string_new(NULL);
    size_t i;
    json_t *round;
    json_array_foreach (rounds, i, round)
        g_string_append_printf(points, "%zu %g %g\n", i + 1, round_figure(round, "native", metric),
                               round_figure(round, "green", metric));
    g_autofree char *step = g_strdup_printf("%zu", 1 + (json_array_size(rounds) - 1) / MAX_TICS);
    draw_sides(out, bench_deciding_row(result), "round", step, json_array_size(rounds), points->str);
}

void plot_sweep(GString *out, const char *parameter, const json_t *results)
{
    const json_t *first = json_array_get(results, 0);
    g_autoptr(GString) points = g_string_new(NULL);
    g_autoptr(GString) tics = g_string_new("(");
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result) {
        const json_t *row =
            json_object_get(json_object_get(result, "metrics"), text_at(first, "verdict_metric"));
        g_string_append_printf(points, "%zu %g %g\n", i + 1, number_at(row, "native"),
                               number_at(row, "green"));
        append_quoted(tics, text_at(result, "value"));
        g_string_append_printf(tics, " %zu%s", i + 1, i + 1 < json_array_size(results) ? ", " : ")");
    }
    draw_sides(out, bench_deciding_row(first), parameter, tics->str, json_array_size(results), points->str);
}
