#include "cli/args.h"

#include <errno.h>
#include <unistd.h>

#include "cli/term.h"

long long args_number(const struct argp_state *state, const char *what, const char *text, long long least,
                      long long most)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    gint64 number;
    if (!g_ascii_string_to_signed(digits, 10, least, most, &number, NULL))
        usage_error(state, "%s takes a whole number from %lld to %lld, not '%s'", what, least, most, text);
    return number;
}

double args_seconds(const struct argp_state *state, const char *what, const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}};
    static const double longest = 1e9;

    char *end;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_strdup(end));
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && number > 0 && number < longest)
            return number * units[i].seconds;
    usage_error(state, "%s takes a time above zero, such as 30, 1.5s, 200ms or 2m, not '%s'", what, text);
}

char *args_choice(const struct argp_state *state, const char *what, const char *text, const char *choices)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (char **name = names; *name; name++)
        if (g_ascii_strcasecmp(word, *name) == 0)
            return g_strdup(*name);
    usage_error(state, "%s takes one of %s, not '%s'", what, choices, text);
}

char *args_shell_command(const struct argp_state *state, const char *what, const char *text)
{
    GString *command = g_string_new(text);
    g_string_replace(command, "\r\n", "\n", 0);
    if (!*g_strstrip(command->str))
        usage_error(state, "%s needs a command", what);
    return g_string_free(command, false);
}

GRegex *args_regex(const struct argp_state *state, const char *what, const char *text)
{
    GError *error = NULL;
    GRegex *regex = g_regex_new(text, G_REGEX_MULTILINE | G_REGEX_RAW, 0, &error);
    if (!regex)
        usage_error(state, "%s: %s", what, error->message);
    return regex;
}

char **args_rest(struct argp_state *state)
{
    char **rest = state->argv + state->next - 1;
    state->next = state->argc;
    return rest;
}

static int obstacle_to_writing(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return EISDIR;
    if (access(path, W_OK) == 0)
        return 0;
    g_autofree char *folder = g_path_get_dirname(path);
    return *path && errno == ENOENT && access(folder, W_OK | X_OK) == 0 ? 0 : errno;
}

void args_output_file(const struct argp_state *state, const char *what, const char *path)
{
    static GData *writers;
    int error = strcmp(path, "-") == 0 ? 0 : obstacle_to_writing(path);
    if (error)
        usage_error(state, "%s cannot write '%s': %s", what, path, g_strerror(error));
    g_autofree char *place = g_canonicalize_filename(path, NULL);
    const char *earlier = g_datalist_get_data(&writers, place);
    if (earlier && strcmp(earlier, what) != 0)
        usage_error(state, "%s and %s cannot both write '%s'", earlier, what, path);
    g_datalist_set_data_full(&writers, place, g_strdup(what), g_free);
}
