/* The table, on the terminal and in Markdown. */
#include "cli/bench/metric.h"
#include "cli/bench/render.h"
#include "cli/harness/report.h"
#include "cli/term.h"

const char *const bench_headings[CELLS] = {"", "native", "green", "ratio", "95% interval", ""};

char **bench_cells(const json_t *row)
{
    const json_t *ratio = json_object_get(row, "ratio");
    const char *unit = text_at(row, "unit"), *change = text_at(row, "change");
    g_autofree char *low = metric_format_ratio(number_at(ratio, "low"));
    g_autofree char *high = metric_format_ratio(number_at(ratio, "high"));
    char **cells = g_new0(char *, CELLS + 1);
    cells[CELL_LABEL] = term_text(text_at(row, "label"));
    cells[CELL_NATIVE] = metric_format(number_at(row, "native"), unit);
    cells[CELL_GREEN] = metric_format(number_at(row, "green"), unit);
    cells[CELL_RATIO] = json_is_object(ratio) ? metric_format_ratio(number_at(ratio, "value")) : g_strdup("");
    cells[CELL_INTERVAL] = json_is_object(ratio) ? g_strdup_printf("%s to %s", low, high) : g_strdup("");
    cells[CELL_CHANGE] = g_strdup(strcmp(change, "none") == 0 ? "" : change);
    return cells;
}

json_t *bench_finished_results(const json_t *report)
{
    json_t *finished = json_array(), *result;
    size_t i;
    json_array_foreach (json_object_get(report, "results"), i, result)
        if (*text_at(result, "verdict"))
            json_array_append(finished, result);
    return finished;
}

char *bench_result_title(const json_t *report, const json_t *result)
{
    const char *parameter = text_at(report, "parameter");
    return *parameter ? g_strdup_printf("%s=%s", parameter, text_at(result, "value")) : g_strdup("");
}

char *bench_headline(const json_t *report, const json_t *result)
{
    g_autofree char *title = bench_result_title(report, result);
    const char *verdict = text_at(result, "verdict");
    const char *start = g_str_has_prefix(verdict, "no ") ? "There is" : "Green is";
    return g_strdup_printf("%s%s%s %s", title, *title ? ": " : "", start, verdict);
}

json_t *bench_deciding_row(const json_t *result)
{
    return json_object_get(json_object_get(result, "metrics"), text_at(result, "verdict_metric"));
}

/* The headings and then each row, as string vectors. */
static GPtrArray *table_of(const json_t *result)
{
    GPtrArray *table = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    char **headings = g_new0(char *, CELLS + 1);
    for (int column = 0; column < CELLS; column++)
        headings[column] = g_strdup(bench_headings[column]);
    g_ptr_array_add(table, headings);
    const char *name;
    json_t *row;
    json_object_foreach (json_object_get(result, "metrics"), name, row)
        g_ptr_array_add(table, bench_cells(row));
    return table;
}

static enum style style_of(const char *change)
{
    return strcmp(change, "better") == 0 ? STYLE_GOOD : strcmp(change, "worse") == 0 ? STYLE_BAD : STYLE_BOLD;
}

static void print_row(FILE *stream, char **cells, const int *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (int column = 0; column < CELL_CHANGE; column++) {
        int padding = widths[column] - (int)g_utf8_strlen(cells[column], -1);
        if (column == CELL_LABEL)
            g_string_append_printf(line, "%s%*s", cells[column], padding, "");
        else
            g_string_append_printf(line, "   %*s%s", padding, "", cells[column]);
    }
    fputs(g_strchomp(line->str), stream);
    if (*cells[CELL_CHANGE])
        term_print(stream, style_of(cells[CELL_CHANGE]), "  %s", cells[CELL_CHANGE]);
    fputc('\n', stream);
}

static void print_table(FILE *stream, const json_t *result)
{
    g_autoptr(GPtrArray) table = table_of(result);
    int widths[CELLS] = {0};
    for (guint i = 0; i < table->len; i++)
        for (int column = 0; column < CELLS; column++)
            widths[column] = MAX(widths[column], g_utf8_strlen(((char **)table->pdata[i])[column], -1));
    for (guint i = 0; i < table->len; i++)
        print_row(stream, table->pdata[i], widths);
}

void bench_print(FILE *stream, json_t *report)
{
    json_auto_t *results = bench_finished_results(report);
    size_t i, j;
    json_t *result, *note;
    json_array_foreach (results, i, result) {
        g_autofree char *raw_headline = bench_headline(report, result);
        g_autofree char *headline = term_text(raw_headline);
        fputs(i > 0 ? "\n" : "", stream);
        term_print(stream, style_of(text_at(bench_deciding_row(result), "change")), "%s.", headline);
        fputc('\n', stream);
        report_print_wrapped(stream, "", text_at(result, "summary"));
        fputc('\n', stream);
        print_table(stream, result);
        fputc('\n', stream);
        json_array_foreach (json_object_get(result, "notes"), j, note)
            report_print_wrapped(stream, "- ", json_string_value(note));
    }
}

static void append_markdown(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *line = term_text(text);
    g_string_append(out, before);
    for (const char *c = line; *c; c++) {
        if (*c == '<' || *c == '>' || *c == '&')
            g_string_append(out, *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : "&amp;");
        else
            g_string_append_printf(out, strchr("\\`*_[]|~#$", *c) ? "\\%c" : "%c", *c);
    }
    g_string_append(out, after);
}

static void append_markdown_table(GString *out, const json_t *result)
{
    g_autoptr(GPtrArray) table = table_of(result);
    for (guint i = 0; i < table->len; i++) {
        for (char **cell = table->pdata[i]; *cell; cell++)
            append_markdown(out, "| ", *cell, " ");
        g_string_append(out, i == 0 ? "|\n|---|--:|--:|--:|--:|---|\n" : "|\n");
    }
}

void bench_render_markdown(GString *out, json_t *report)
{
    const char *load = text_at(json_object_get(report, "method"), "load");
    const char *failure = text_at(json_object_get(report, "error"), "cause");
    append_markdown(out, "# greenshim bench\n\n- Command: ", text_at(report, "command_line"), "\n");
    if (*load)
        append_markdown(out, "- Load: ", load, "\n");
    if (*failure)
        append_markdown(out, "\n**The benchmark failed:** ", failure, "\n");

    json_auto_t *results = bench_finished_results(report);
    size_t i, j;
    json_t *result, *note;
    json_array_foreach (results, i, result) {
        g_autofree char *headline = bench_headline(report, result);
        append_markdown(out, "\n## ", headline, "\n\n");
        append_markdown(out, "", text_at(result, "summary"), "\n\n");
        append_markdown_table(out, result);
        g_string_append_c(out, '\n');
        json_array_foreach (json_object_get(result, "notes"), j, note)
            append_markdown(out, "- ", json_string_value(note), "\n");
    }
}
