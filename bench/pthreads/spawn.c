/* Nanoseconds to start a command and wait until it has succeeded. */
#include "bench/harness/harness.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static char **command;

static void run_command(void)
{
    pid_t child;
    int status;
    CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        usage("SECONDS COMMAND...");
    duration_ns = parse_duration(argv[1]);
    command = argv + 2;
    print_figure(time_loop(run_command));
}
