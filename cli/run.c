/* greenshim run: becomes the command, with the library preloaded. */
#include <errno.h>
#include <unistd.h>

#include "cli/args.h"
#include "cli/binary.h"
#include "cli/commands.h"
#include "cli/preload.h"
#include "cli/term.h"

/* As env(1) and the shells have them. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static const char doc[] =
    "Run COMMAND with its threads as green threads. The pid, the signals and the exit status are the "
    "command's own. Each option sets the GREENSHIM_ variable of the same name."
    "\v"
    "Examples:\n"
    "  greenshim run -- mariadbd --user=mysql\n"
    "  greenshim run --workers 2 --report - -- ./server --port 8080\n"
    "\n"
    "Exit status: the command's; 125 if greenshim itself fails, 126 if the command cannot be executed, "
    "127 if it is not found.";

struct invocation {
    char **command;
    char **environment;
};

static error_t parse_option(int key, char *arg G_GNUC_UNUSED, struct argp_state *state)
{
    struct invocation *invocation = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &invocation->environment;
        return 0;
    case ARGP_KEY_ARG:
        invocation->command = args_rest(state);
        return 0;
    case ARGP_KEY_NO_ARGS:
        usage_error(state, "no command to run");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A static or setuid program ignores LD_PRELOAD, and its children may still use it. The loader of
 * another libc or CPU would trip over the library. */
static bool warn_and_decide_to_preload(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    g_autofree char *why = NULL;
    enum obstacle obstacle = path ? binary_obstacle(path, &why) : OBSTACLE_NONE;
    if (obstacle != OBSTACLE_NONE)
        complain("%s; it runs natively", why);
    return obstacle != OBSTACLE_OTHER_LIBC && obstacle != OBSTACLE_OTHER_CPU;
}

static int run_main(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &preload_argp}, {0}};
    static const struct argp argp = {
        .parser = parse_option, .args_doc = "[--] COMMAND [ARG...]", .doc = doc, .children = children};
    static struct invocation invocation;

    invocation.environment = g_get_environ();
    argp_err_exit_status = EXIT_OWN_FAILURE;
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &invocation) != 0)
        return EXIT_OWN_FAILURE;
    g_autofree char *library = preload_find_library();
    if (!library)
        return EXIT_OWN_FAILURE;

    const char *name = invocation.command[0];
    if (warn_and_decide_to_preload(name))
        invocation.environment = preload_add(invocation.environment, library);
    execvpe(name, invocation.command, invocation.environment);
    int error = errno;
    g_autofree char *cause = binary_missing_interpreter(name);
    complain("%s: %s", name,
             cause
                 ?: error == ENOENT && !strchr(name, '/') ? "command not found"
                                                          : strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

const struct command run_command = {"run", "Run a program with its threads as green threads", run_main};
