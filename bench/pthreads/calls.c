/* Nanoseconds per operation of one thread, while all the others are idle. */
#include "bench/harness/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, SHORT_SLEEP_US = 50, CHILD_STATUS = 7 };

static int own_program, tcp[2];

static void get_parent(void)
{
    CHECK(getppid() >= 0);
}

static void mask_signals(void)
{
    sigset_t all, old;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, &old) == 0 && pthread_sigmask(SIG_SETMASK, &old, NULL) == 0);
}

static void map_page(void)
{
    volatile char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    *page = 1;
    CHECK(munmap((void *)page, PAGE) == 0);
}

static void open_file(void)
{
    CHECK(close(open("/dev/null", O_RDONLY)) == 0);
}

static void open_connection(void)
{
    int ends[2];
    open_tcp_pair(ends);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void send_file(void)
{
    char page[PAGE];
    CHECK(sendfile(tcp[1], own_program, &(off_t){0}, PAGE) == PAGE);
    CHECK(read(tcp[0], page, PAGE) == PAGE && page[1] == 'E');
}

static void sleep_briefly(void)
{
    CHECK(usleep(SHORT_SLEEP_US) == 0);
}

static void *return_argument(void *argument)
{
    return argument;
}

static void create_thread(void)
{
    void *result;
    CHECK(pthread_join(start_thread(return_argument, 1), &result) == 0 && (long)result == 1);
}

static void *pause_until_cancelled(void *argument)
{
    pause();
    return argument;
}

static void cancel_thread(void)
{
    void *result;
    pthread_t thread = start_thread(pause_until_cancelled, 0);
    sched_yield();
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void fork_child(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(CHILD_STATUS);
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == W_EXITCODE(CHILD_STATUS, 0));
}

static const struct kind {
    const char *name;
    void (*step)(void);
} kinds[] = {
    {"getppid", get_parent},   {"sigmask", mask_signals},    {"mmap", map_page},
    {"open", open_file},       {"connect", open_connection}, {"sendfile", send_file},
    {"usleep", sleep_briefly}, {"create", create_thread},    {"cancel", cancel_thread},
    {"fork", fork_child},
};

int main(int argc, char **argv)
{
    const struct kind *kind = PARSE_KIND(argc, argv, kinds);
    own_program = open("/proc/self/exe", O_RDONLY);
    CHECK(own_program >= 0);
    open_tcp_pair(tcp);
    start_idlers(thread_count - 1, 0);
    print_figure(time_loop(kind->step));
}
