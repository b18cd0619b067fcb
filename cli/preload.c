#include "cli/preload.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/args.h"
#include "cli/binary.h"
#include "cli/term.h"
#include "shim/start/settings.h"

#define LIBRARY_NAME "libgreenshim.so"
#define PRELOAD_SEPARATORS ": "

const char *preload_own_path(void)
{
    static char *path;
    if (!path)
        path = g_file_read_link("/proc/self/exe", NULL);
    return path ? path : BINDIR "/greenshim";
}

char *preload_find_library(void)
{
    g_autofree char *home = g_path_get_dirname(preload_own_path());
    g_autofree char *installed = g_canonicalize_filename(LIBDIR_FROM_BINDIR, home);
    const char *folders[] = {home, installed};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *library = g_build_filename(folders[i], LIBRARY_NAME, NULL);
        if (access(library, R_OK) != 0)
            continue;
        if (!strchr(library, ':'))
            return g_steal_pointer(&library);
        complain("the loader cannot preload %s, because of the colon in its path", library);
        return NULL;
    }
    complain("cannot find " LIBRARY_NAME " in %s or %s", home, installed);
    return NULL;
}

static char **append_to_list(char **environment, const char *name, const char *item)
{
    const char *old = g_environ_getenv(environment, name);
    g_autofree char *list = old && *old ? g_strconcat(old, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, name, list, true);
}

char **preload_remove(char **environment)
{
    const char *list = g_environ_getenv(environment, "LD_PRELOAD");
    if (!list)
        return environment;
    g_auto(GStrv) items = g_strsplit_set(list, PRELOAD_SEPARATORS, -1);
    environment = g_environ_unsetenv(environment, "LD_PRELOAD");
    for (char **item = items; *item; item++)
        if (**item && strcmp(basename(*item), LIBRARY_NAME) != 0 && !binary_is_library(*item))
            environment = append_to_list(environment, "LD_PRELOAD", *item);
    return environment;
}

char **preload_add(char **environment, const char *library)
{
    environment = preload_remove(environment);
    if (!strchr(library, ' '))
        return append_to_list(environment, "LD_PRELOAD", library);
    /* LD_PRELOAD has no way to quote a space, but the search path may hold one. */
    g_autofree char *folder = g_path_get_dirname(library);
    environment = append_to_list(environment, "LD_LIBRARY_PATH", folder);
    return append_to_list(environment, "LD_PRELOAD", LIBRARY_NAME);
}

enum {
    KEY_BEFORE_TABLE = 0x1000,
#define NUMBER(NAME, ...) KEY_##NAME,
#define CHOICE NUMBER
#define PATH NUMBER
#include "shim/options.def"
#undef NUMBER
#undef CHOICE
#undef PATH
};

#define NUMBER(NAME, flag, least, most, help) {#flag, KEY_##NAME, "N", 0, help, 0},
#define CHOICE(NAME, flag, choices, help) {#flag, KEY_##NAME, choices, 0, help, 0},

static const struct argp_option all_options[] = {
#define PATH(NAME, flag, help) {#flag, KEY_##NAME, "FILE", 0, help, 0},
#include "shim/options.def"
#undef PATH
    {0},
};

static const struct argp_option tuning_options[] = {
#define PATH(NAME, flag, help)
#include "shim/options.def"
#undef PATH
    {0},
};

#undef NUMBER
#undef CHOICE

/* Absolute, since daemons change their folder. */
static char *path_value(const struct argp_state *state, const char *flag, const char *text)
{
    if (!*text)
        usage_error(state, "%s needs the name of a file", flag);
    args_output_file(state, flag, text);
    if (strcmp(text, "-") == 0 || g_path_is_absolute(text))
        return g_strdup(text);
    g_autofree char *folder = g_get_current_dir();
    return g_build_filename(folder, text, NULL);
}

static error_t set_variable(const struct argp_state *state, const char *name, char *value)
{
    char ***environment = state->input;
    *environment = g_environ_setenv(*environment, name, value, true);
    g_free(value);
    return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    switch (key) {
#define SETTING(NAME, value)                                                                                 \
    case KEY_##NAME:                                                                                         \
        return set_variable(state, "GREENSHIM_" #NAME, value);
#define NUMBER(NAME, flag, least, most, help)                                                                \
    SETTING(NAME, g_strdup_printf("%lld", args_number(state, "--" #flag, arg, least, most)))
#define CHOICE(NAME, flag, choices, help) SETTING(NAME, args_choice(state, "--" #flag, arg, choices))
#define PATH(NAME, flag, help) SETTING(NAME, path_value(state, "--" #flag, arg))
#include "shim/options.def"
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A setting that the library refuses would make both sides of a comparison native. */
static error_t parse_tuning_option(int key, char *arg, struct argp_state *state)
{
    char why[256];
    struct text complaint = TEXT_IN(why);
    if (key == ARGP_KEY_END && !settings_read(&settings, *(char ***)state->input, &complaint))
        usage_error(state, "%s", why);
    return parse_option(key, arg, state);
}

const struct argp preload_argp = {.options = all_options, .parser = parse_option};
const struct argp preload_tuning_argp = {.options = tuning_options, .parser = parse_tuning_option};
