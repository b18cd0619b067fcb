/* The subcommands. To add one, define its `struct command` in a file of its own, declare it here
 * and list it in main.c. */
#pragma once

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary; /* one line of `greenshim --help`; NULL hides the command */
    /* argv[0] is "greenshim NAME", ready for argp_parse. Returns the exit status. */
    int (*main)(int argc, char **argv);
};

extern const struct command run_command;
extern const struct command dump_command;
extern const struct command stats_command;
extern const struct command top_command;
extern const struct command trace_command;
extern const struct command doctor_command;
extern const struct command bench_command;
extern const struct command check_command;
extern const struct command agent_command;
