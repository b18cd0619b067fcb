#include "cli/term.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool term_is_interactive(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

bool term_has_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return term_is_interactive(stream) && !(refusal && *refusal);
}

void term_print(FILE *stream, enum style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",    [STYLE_GOOD] = "1;32",
        [STYLE_WARNING] = "1;33", [STYLE_BAD] = "1;31",
    };
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (style != STYLE_PLAIN && term_has_colour(stream))
        fprintf(stream, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, stream);
}

static void append_character(GString *out, gunichar c)
{
    bool separator =
        g_unichar_type(c) == G_UNICODE_LINE_SEPARATOR || g_unichar_type(c) == G_UNICODE_PARAGRAPH_SEPARATOR;
    if (g_unichar_isprint(c) && !separator)
        g_string_append_unichar(out, c);
    else if (c == '\n' || c == '\t')
        g_string_append(out, c == '\n' ? "\\n" : "\\t");
    else
        g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
}

static char *escape(const char *text, bool keep_layout)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (keep_layout && (c == '\n' || c == '\t'))
            g_string_append_c(out, *text);
        else if (!(keep_layout && g_str_has_prefix(text, "\r\n")))
            append_character(out, c);
        text = g_utf8_next_char(text);
    }
    return g_string_free(out, false);
}

char *term_text(const char *text)
{
    return escape(text, false);
}

char *term_lines(const char *text)
{
    return escape(text, true);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

G_GNUC_PRINTF(1, 0) static void vcomplain(const char *format, va_list args)
{
    g_autofree char *message = g_strdup_vprintf(format, args);
    g_autofree char *line = term_text(message);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vcomplain(format, args);
    va_end(args);
}

void die(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vcomplain(format, args);
    va_end(args);
    exit(status);
}

void usage_error(const struct argp_state *state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vcomplain(format, args);
    va_end(args);
    argp_state_help(state, stderr, ARGP_HELP_SEE);
    exit(argp_err_exit_status);
}
