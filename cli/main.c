/* The `greenshim` command: picks a subcommand and hands it the rest of the command line. */
#include <argp.h>
#include <errno.h>
#include <glib.h>
#include <locale.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/term.h"

static const struct command *const commands[] = {
    &run_command,    &dump_command,  &stats_command, &top_command,   &trace_command,
    &doctor_command, &bench_command, &check_command, &agent_command,
};

const char *argp_program_version = "greenshim " PACKAGE_VERSION;

static const char doc[] = "Run the threads of an unmodified program as green threads, and see inside it."
                          "\v"
                          "Examples:\n"
                          "  greenshim run -- mariadbd --user=mysql\n"
                          "  greenshim run --workers 2 --report - -- ./server\n"
                          "  greenshim bench --port 8080 --load 'wrk -d2 http://127.0.0.1:8080/' \\\n"
                          "      -- ./server\n"
                          "  greenshim check --seeds 50 -- ./program\n"
                          "\n"
                          "`greenshim COMMAND --help' describes one command.";

struct choice {
    const struct command *command;
    int index; /* of the command's name in argv */
};

static const struct command *find_command(const char *name)
{
    g_autofree char *word = g_strstrip(g_strdup(name));
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_ascii_strcasecmp(word, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct choice *choice = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        choice->command = find_command(arg);
        if (!choice->command)
            usage_error(state, "no command named '%s'", arg);
        choice->index = state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_state_help(state, stderr, (ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK) | ARGP_HELP_EXIT_ERR);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct choice choose_command(int argc, char **argv)
{
    struct argp_option help[G_N_ELEMENTS(commands) + 3] = {{.doc = "Commands:", .group = 1}};
    size_t count = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i]->summary)
            help[count++] = (struct argp_option){.name = commands[i]->name,
                                                 .flags = OPTION_DOC | OPTION_NO_USAGE,
                                                 .doc = commands[i]->summary,
                                                 .group = (int)i + 1}; /* or argp sorts them by name */
    help[count] = (struct argp_option){.doc = "Options:", .group = -1};

    struct argp argp = {.options = help, .parser = parse_option, .args_doc = "COMMAND [ARG...]", .doc = doc};
    struct choice choice = {0};
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice) != 0 || !choice.command)
        exit(EXIT_USAGE);
    return choice;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* numbers keep their decimal point in every locale */
    argp_err_exit_status = EXIT_USAGE;
    struct choice choice = choose_command(argc, argv);

    program_invocation_short_name = g_strconcat("greenshim ", choice.command->name, NULL);
    argv[choice.index] = program_invocation_short_name;
    int status = choice.command->main(argc - choice.index, argv + choice.index);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_USAGE, "cannot write the output: %s", g_strerror(errno));
    return status;
}
