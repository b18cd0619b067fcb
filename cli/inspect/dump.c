/* greenshim dump: every task, what it waits for, and its backtrace. */
#include "cli/args.h"
#include "cli/commands.h"
#include "cli/inspect/survey.h"
#include "cli/term.h"

static const char doc[] =
    "Show every task of a green process or of its core: its state, what it waits for and for how long, and "
    "its backtrace. Tasks with the same stack are grouped, and deadlocks are named at the end. The process "
    "may be hung or stopped."
    "\v"
    "Examples:\n"
    "  greenshim dump $(pidof mariadbd)\n"
    "  greenshim dump --limit 3 1234\n"
    "  greenshim dump --core core.1234\n"
    "  greenshim dump --json 1234 | jq .deadlocks";

enum { KEY_REGISTERS = 0x100 };

static const struct argp_option options[] = {
    {"core", 'c', "FILE", 0, "Read a core file in place of a process", 0},
    {"limit", 'n', "N", 0, "List at most N tasks of each group (default: all)", 0},
    {"json", 'j', NULL, 0, "Print one JSON object", 0},
    {"registers", KEY_REGISTERS, NULL, 0, "Print JSON, with each task's registers", 0},
    {0},
};

struct request {
    int pid;
    const char *core;
    unsigned limit;
    bool json, registers;
};

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
    struct request *request = parser->input;
    switch (key) {
    case 'c':
        request->core = arg;
        return 0;
    case 'n':
        request->limit = args_number(parser, "--limit", arg, 0, INT_MAX);
        return 0;
    case KEY_REGISTERS:
        request->registers = request->json = true;
        return 0;
    case 'j':
        request->json = true;
        return 0;
    case ARGP_KEY_END:
        if (request->core && request->pid)
            usage_error(parser, "give a pid or --core, not both");
        if (request->json && request->limit != UINT_MAX)
            usage_error(parser, "--limit is for text; JSON always has every task");
        return 0;
    default:
        if (key == ARGP_KEY_NO_ARGS && request->core)
            return 0;
        return target_parse_pid(key, arg, parser, &request->pid);
    }
}

static int dump_main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options, .parser = parse_option, .args_doc = "PID\n--core FILE", .doc = doc};
    struct request request = {.limit = UINT_MAX};
    argp_parse(&argp, argc, argv, 0, NULL, &request);

    g_autofree char *why = NULL;
    g_autoptr(Target) target =
        request.core ? target_open_core(request.core, &why) : target_open_process(request.pid, &why);
    g_autoptr(Snapshot) snapshot = target ? snapshot_take(target, &why) : NULL;
    if (!snapshot)
        die(EXIT_FAILURE, "%s", why);
    struct survey *survey = survey_take(snapshot);
    if (!target_read_state(target, &(struct state){0}, &why))
        die(EXIT_FAILURE, "%s", why); /* rather than pass off a part of its tasks as all */
    if (request.json)
        survey_print_json(survey, request.registers);
    else
        survey_print_text(survey, request.limit);
    survey_free(survey);
    return EXIT_SUCCESS;
}

const struct command dump_command = {"dump", "Show every task's wait and backtrace, and deadlocks",
                                     dump_main};
