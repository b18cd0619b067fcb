/* Unusual beginnings: a thread before any constructor, and a process that is short of fds. */
#include "tests/behaviour/check.h"

#include <sys/resource.h>

static struct channel channel;
static pthread_t early;

static void read_once(void)
{
    expect(channel.near, "x");
}

static void start_early(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], "thread_before_constructors") != 0)
        return;
    channel = pipe_channel();
    early = start(read_once);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_constructors)(int, char **) = start_early;

MAIN_CASE(thread_before_constructors)
{
    settle();
    put(channel.far, "x");
    join(early);
}

static void start_from_handler(int number)
{
    run_thread(do_nothing);
    count_signal(number);
}

MAIN_CASE(first_thread_started_in_a_handler)
{
    on_signal(SIGUSR1, start_from_handler, 0);
    CHECK_ZERO(raise(SIGUSR1));
    CHECK(signals_counted() == 1 && !is_blocked(SIGUSR1));
    run_thread(settle);
}

MAIN_CASE(standard_descriptors_closed)
{
    OK(close(STDIN_FILENO));
    OK(close(STDOUT_FILENO));
    run_thread(settle);
    channel = pipe_channel();
    CHECK(channel.near == STDIN_FILENO && channel.far == STDOUT_FILENO);
}

MAIN_CASE(low_descriptor_limit)
{
    closefrom(3);
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 128}));
    run_thread(settle);
    for (int expected = 3; expected < 64; expected++)
        CHECK_EQ(dup(0), expected);
    FAILS(dup(0), EMFILE);
    run_thread(settle);
}

/* The last few numbers under a hard limit may be the runtime's. */
MAIN_CASE(low_hard_descriptor_limit)
{
    closefrom(3);
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
    run_thread(settle);
    for (int expected = 3; expected < 60; expected++)
        CHECK_EQ(dup(0), expected);
    while (dup(0) >= 0) {
    }
    CHECK_EQ(errno, EMFILE);
    run_thread(settle);
}
