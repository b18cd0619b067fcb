#include "cli/harness/report.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/args.h"
#include "cli/term.h"

enum { WRAP_COLUMN = 100 };

static bool is_stdout(const struct report_file *file)
{
    return g_strcmp0(file->path, "-") == 0;
}

void report_file_choose(struct report_file *file, const struct argp_state *state, const char *what,
                        const char *path)
{
    file->path = path;
    args_output_file(state, what, path);
}

bool report_file_is_rewritable(const struct report_file *file)
{
    struct stat status;
    return file->path && !is_stdout(file) && (lstat(file->path, &status) != 0 || S_ISREG(status.st_mode));
}

static bool write_file(const struct report_file *file, json_t *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    file->render(text, report);
    FILE *stream = is_stdout(file) ? stdout : fopen(file->path, "we");
    bool written = stream && fputs(text->str, stream) >= 0;
    if (stream && (stream == stdout ? fflush(stream) : fclose(stream)) != 0)
        written = false;
    if (!written)
        complain("cannot write %s: %s", file->path, g_strerror(errno));
    return written;
}

bool report_files_write(const struct report_file *files, size_t count, json_t *report)
{
    bool written = true;
    for (size_t i = 0; i < count; i++)
        if (files[i].path && !write_file(&files[i], report))
            written = false;
    return written;
}

FILE *report_terminal(const struct report_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_stdout(&files[i]))
            return stderr;
    return stdout;
}

json_t *report_new(const char *format, int version, char **command, char **environment)
{
    json_t *words = json_array(), *settings = json_array();
    for (char **word = command; *word; word++)
        json_array_append_new(words, json_text(*word));
    for (char **variable = environment; *variable; variable++)
        if (g_str_has_prefix(*variable, "GREENSHIM_"))
            json_array_append_new(settings, json_text(*variable));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%FT%TZ");
    g_autofree char *line = report_shell_line(command);
    return json_pack("{ss si ss ss so so so}", "format", format, "version", version, "greenshim",
                     PACKAGE_VERSION, "date", date, "command", words, "command_line", json_text(line),
                     "settings", settings);
}

void report_render_json(GString *out, json_t *report)
{
    char *text = json_dumps(report, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    g_string_append_printf(out, "%s\n", text);
    free(text);
}

void report_note(json_t *notes, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    json_array_append_new(notes, json_text(note));
}

void report_print_quoted(FILE *stream, const char *prefix, const char *text)
{
    g_autofree char *safe = g_strchomp(term_lines(text));
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stream, "%s%s\n", prefix, *line);
}

void report_print_wrapped(FILE *stream, const char *lead, const char *text)
{
    g_autofree char *safe = term_text(text);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    int indent = fprintf(stream, "%s", lead), column = indent;
    for (char **word = words; *word; word++) {
        int width = (int)g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + width > WRAP_COLUMN)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        else if (word != words)
            column += fprintf(stream, " ");
        fputs(*word, stream);
        column += width;
    }
    fputc('\n', stream);
}

char *report_markup(const char *text)
{
    g_autofree char *safe = term_lines(text);
    return g_markup_escape_text(safe, -1);
}

char *report_shell_line(char *const *words)
{
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        bool plain = **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%")];
        g_autofree char *quoted = plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(line, false);
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}
