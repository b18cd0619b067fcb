#include "cli/harness/evidence.h"

#include <errno.h>
#include <sys/stat.h>

#include "cli/binary.h"
#include "cli/commands.h"
#include "cli/harness/harness.h"
#include "cli/harness/report.h"
#include "cli/preload.h"
#include "cli/term.h"

enum { MAX_REPORT_BYTES = 64 << 20 };

char **evidence_collect(char **environment, const char *library, const char *path)
{
    if (!g_file_set_contents(path, "", 0, NULL) || chmod(path, 0622) != 0)
        die(EXIT_USAGE, "cannot make %s: %s", path, g_strerror(errno));
    return g_environ_setenv(preload_add(environment, library), "GREENSHIM_REPORT", path, true);
}

json_t *evidence_read(const char *path)
{
    g_autoptr(GString) contents = read_file_end(path, MAX_REPORT_BYTES);
    g_autofree char *valid = g_utf8_make_valid(contents->str, (gssize)contents->len);
    json_t *lines = json_array();
    for (char *rest = valid, *text; (text = strsep(&rest, "\n"));) {
        json_auto_t *line = json_loads(text, 0, NULL);
        if (json_is_object(line))
            json_array_append(lines, line);
    }
    return lines;
}

bool evidence_says(const json_t *line, const char *field, const char *value)
{
    return strcmp(text_at(line, field), value) == 0;
}

static void add_count(json_t *totals, const char *name, json_int_t count)
{
    json_object_set_new(totals, name,
                        json_integer(json_integer_value(json_object_get(totals, name)) + count));
}

void evidence_add_counts(json_t *totals, json_t *counts)
{
    const char *name;
    json_t *count;
    json_object_foreach (counts, name, count)
        if (json_is_integer(count))
            add_count(totals, name, json_integer_value(count));
}

char *evidence_list_counts(json_t *counts)
{
    GString *list = g_string_new(NULL);
    const char *name;
    json_t *count;
    json_object_foreach (counts, name, count)
        g_string_append_printf(list, "%s%s (%lld)", list->len ? ", " : "", name, json_integer_value(count));
    return g_string_free(list, false);
}

static char *why_not_green(const json_t *lines, json_t *native, const char *program)
{
    if (json_object_size(native) > 0)
        return g_strconcat("the library stayed native in ", json_object_iter_key(json_object_iter(native)),
                           NULL);
    g_autofree char *path = g_find_program_in_path(program);
    char *obstacle = NULL;
    if (path && binary_obstacle(path, &obstacle) != OBSTACLE_NONE)
        return obstacle;
    if (json_array_size(lines) > 0)
        return g_strdup("it never started a second thread (--start=load makes it green from the start)");
    return g_strdup("the library reported nothing: the program never started a second thread (--start=load "
                    "makes it green from the start), or it cleared LD_PRELOAD");
}

json_t *evidence_summarize(const json_t *lines, const char *program)
{
    json_t *native = json_object(), *bound = json_object(), *line;
    json_auto_t *counters = json_object();
    int green = 0;
    size_t i;
    json_array_foreach (lines, i, line) {
        if (evidence_says(line, "event", "start") && evidence_says(line, "mode", "green")) {
            green++;
        } else if (evidence_says(line, "event", "start") && evidence_says(line, "mode", "native")) {
            g_autofree char *cause =
                g_strdup_printf("%s: %s", text_at(line, "command"), text_at(line, "reason"));
            add_count(native, cause, 1);
        } else if (evidence_says(line, "event", "exit") && evidence_says(line, "mode", "green")) {
            evidence_add_counts(counters, line);
            evidence_add_counts(bound, json_object_get(line, "bound_reasons"));
        }
    }
    json_object_del(counters, "pid");
    g_autofree char *why_not = green ? NULL : why_not_green(lines, native, program);
    return json_pack("{sb so si so sO? so}", "green", green > 0, "why_not", json_text(why_not),
                     "green_processes", green, "native", native, "counters",
                     json_object_size(counters) ? counters : NULL, "bound_reasons", bound);
}
