/* fork, vfork, spawning, exec and waiting, from any thread. */
#include "tests/behaviour/check.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>

enum { ROUNDS = 10, MARK = 42 };
static struct channel channel;
static atomic_long beats;

static void beat(void)
{
    for (;;) {
        beats++;
        free(pattern(100));
        usleep(50);
    }
}

static void start_load(void)
{
    for (int i = 0; i < 4; i++)
        start(beat);
}

static void put_later(void)
{
    sleep_ms(2);
    put(channel.far, "x");
}

static void use_threads(void)
{
    channel = pipe_channel();
    pthread_t writer = start(put_later);
    expect(channel.near, "x");
    join(writer);
}

static void be_alone(void)
{
    long before = beats;
    CHECK_EQ(gettid(), getpid());
    sleep_ms(2);
    use_threads();
    CHECK_EQ(beats, before);
}

static void fork_repeatedly(int unused)
{
    (void)unused;
    for (int i = 0; i < ROUNDS; i++)
        expect_exit(start_child(be_alone), 0);
}

CASE(fork_under_load)
{
    start_load();
    run_group(3, fork_repeatedly);
}

static void fork_deeper(void)
{
    if (++beats < 4)
        expect_exit(start_child(fork_deeper), 0);
    use_threads();
}

MAIN_CASE(fork_from_main_and_from_children)
{
    use_threads();
    fork_deeper();
}

static int wait_in_the_loader(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    beats = 1;
    expect(channel.near, "x");
    return 1;
}

static void hold_the_loaders_lock(void)
{
    dl_iterate_phdr(wait_in_the_loader, NULL);
}

CASE(fork_while_a_thread_holds_the_loaders_lock)
{
    channel = pipe_channel();
    pthread_t holder = start(hold_the_loaders_lock);
    WAIT_UNTIL(beats);
    expect_exit(start_child(use_threads), 0);
    put(channel.far, "x");
    join(holder);
}

static void set_signal_state(void)
{
    on_signal(SIGUSR1, count_signal, 0);
    on_signal(SIGUSR2, SIG_IGN, 0);
    block_signal(SIGHUP);
    CHECK_ZERO(raise(SIGHUP));
}

static void expect_forked_signal_state(void)
{
    CHECK(is_blocked(SIGHUP) && !is_pending(SIGHUP));
    OK(kill(getpid(), SIGUSR1));
    CHECK_EQ(signals_counted(), 1);
}

CASE(fork_keeps_the_mask_and_drops_pending_signals)
{
    set_signal_state();
    expect_exit(start_child(expect_forked_signal_state), 0);
}

static void read_once(void)
{
    expect(channel.near, "x");
}

static void close_everything(void)
{
    closefrom(3);
    use_threads();
}

CASE(child_does_not_disturb_waiters)
{
    channel = pipe_channel();
    pthread_t reader = start(read_once);
    settle();
    expect_exit(start_child(close_everything), 0);
    put_later();
    join(reader);
}

static void fork_and_return(void)
{
    pid_t child = OK(fork());
    if (child != 0)
        expect_exit(child, 0);
}

CASE(child_ends_when_its_thread_returns)
{
    run_thread(fork_and_return);
}

static void fork_in_handler(int number)
{
    (void)number;
    beats = OK(_Fork());
}

CASE(fork_in_a_handler)
{
    on_signal(SIGUSR1, fork_in_handler, 0);
    CHECK_ZERO(raise(SIGUSR1));
    if (beats == 0)
        _exit(is_blocked(SIGUSR1) ? 1 : MARK);
    expect_exit((pid_t)beats, MARK);
}

CASE(raw_fork)
{
    pid_t child = OK(syscall(SYS_fork));
    if (child == 0) {
        settle();
        _exit(MARK);
    }
    expect_exit(child, MARK);
}

static int exit_with_mark(void *unused)
{
    (void)unused;
    beats = 1;
    return MARK;
}

CASE(clone_onto_a_new_stack)
{
    static _Alignas(16) char stack[64 * 1024];
    expect_exit(OK(clone(exit_with_mark, stack + sizeof stack, SIGCHLD, NULL)), MARK);
    CHECK_ZERO(beats);
    expect_exit(OK(clone(exit_with_mark, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)),
                MARK);
    CHECK_EQ(beats, 1);
}

AFTER_EXEC(inherited_state)
{
    sigset_t blocked;
    OK(sigprocmask(SIG_BLOCK, NULL, &blocked));
    for (int number = 1; number <= SIGRTMAX; number++)
        CHECK_EQ(sigismember(&blocked, number) == 1, number == SIGHUP);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN &&
          signal(SIGSYS, SIG_DFL) == SIG_DFL);
    CHECK_EQ(gettid(), getpid());
    for (int fd = 3; fd < 2048; fd++)
        FAILS(fcntl(fd, F_GETFD), EBADF);
    use_threads();
    exit(MARK);
}

static void prepare_to_exec(void)
{
    closefrom(3);
    start_load();
    set_signal_state();
}

static void vfork_and_exec(char **environment)
{
    char **command = self_command("inherited_state");
    pid_t child = vfork();
    if (child == 0) {
        execve(command[0], command, environment);
        _exit(EXIT_FAILURE);
    }
    expect_exit(OK(child), MARK);
}

CASE(vfork_passes_on_the_mask)
{
    prepare_to_exec();
    vfork_and_exec(environ);
    vfork_and_exec((char *[]){NULL});
}

CASE(vfork_child_of_a_forked_child_waits)
{
    pid_t child = OK(fork());
    if (!child) {
        pid_t grandchild = vfork();
        if (!grandchild) /* NOLINTNEXTLINE: programs do make calls here */
            _exit(poll(NULL, 0, 1) ? 1 : MARK);
        expect_exit(grandchild, MARK);
        run_thread(do_nothing);
        _exit(MARK);
    }
    expect_exit(child, MARK);
}

static void spawn_repeatedly(int unused)
{
    char **command = self_command("inherited_state");
    pid_t child;
    (void)unused;
    for (int i = 0; i < 3; i++) {
        CHECK_ZERO(posix_spawn(&child, command[0], NULL, NULL, command, i ? environ : (char *[]){NULL}));
        expect_exit(child, MARK);
    }
    CHECK_EQ(posix_spawn(&child, "/nonexistent", NULL, NULL, command, environ), ENOENT);
    CHECK(is_blocked(SIGHUP) && !is_blocked(SIGUSR1));
}

CASE(spawn_passes_on_the_mask)
{
    prepare_to_exec();
    run_group(3, spawn_repeatedly);
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_EQ(signals_counted(), 1);
}

static void exec_now(void)
{
    prepare_to_exec();
    exec_self("inherited_state", environ);
}

static void exec_on_a_thread(void)
{
    run_thread(exec_now);
}

CASE(exec_from_main)
{
    expect_exit(start_child(exec_now), MARK);
}

CASE(exec_from_another_thread)
{
    expect_exit(start_child(exec_on_a_thread), MARK);
}

AFTER_EXEC(hangup_is_pending)
{
    CHECK(is_pending(SIGHUP));
    use_threads();
}

CASE(exec_keeps_pending_signals)
{
    set_signal_state();
    exec_self("hangup_is_pending", environ);
}

CASE(failed_exec_changes_nothing)
{
    prepare_to_exec();
    FAILS(execv("/nonexistent", self_command("")), ENOENT);
    CHECK(is_blocked(SIGHUP) && is_pending(SIGHUP));
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_EQ(last_signalled_thread(), gettid());
    use_threads();
}

static void run_commands(int unused)
{
    char line[8];
    (void)unused;
    CHECK_EQ(system("exit 3"), W_EXITCODE(3, 0));
    FILE *output = popen("echo hi", "re");
    CHECK(output && fgets(line, sizeof line, output) && strcmp(line, "hi\n") == 0);
    CHECK_ZERO(pclose(output));
}

CASE(system_and_popen)
{
    start_load();
    run_group(4, run_commands);
}

static void become_daemon(void)
{
    int parent = channel.far;
    start_load();
    OK(daemon(1, 1));
    CHECK_EQ(getsid(0), getpid());
    be_alone();
    put(parent, "up");
    _exit(EXIT_SUCCESS);
}

static void daemon_on_a_thread(void)
{
    run_thread(become_daemon);
}

CASE(daemon_from_a_thread)
{
    channel = pipe_channel();
    expect_exit(start_child(daemon_on_a_thread), 0);
    OK(close(channel.far));
    expect(channel.near, "up");
    expect(channel.near, "");
}

static void fork_a_reader(void)
{
    beats = start_child(read_once);
}

CASE(waiting_for_the_child_of_another_thread)
{
    siginfo_t info;
    channel = pipe_channel();
    run_thread(fork_a_reader);
    CHECK_ZERO(waitpid(-1, NULL, WNOHANG));
    start(put_later);
    OK(waitid(P_ALL, 0, &info, WEXITED | WNOWAIT));
    CHECK_EQ(info.si_pid, beats);
    CHECK_EQ(wait(NULL), beats);
    FAILS(waitpid(-1, NULL, __WALL), ECHILD);
}

CASE(waiting_through_a_pidfd)
{
    pid_t child = start_child(settle);
    CHECK(poll_one(OK(syscall(SYS_pidfd_open, child, 0)), POLLIN, -1) & POLLIN);
    expect_exit(child, 0);
}

CASE(child_signal_is_delivered)
{
    on_signal(SIGCHLD, count_signal, 0);
    expect_exit(start_child(do_nothing), 0);
    WAIT_UNTIL(signals_counted() == 1);
}

CASE(nocldwait_reaps_children)
{
    on_signal(SIGCHLD, count_signal, SA_NOCLDWAIT | SA_RESTART);
    start_child(settle);
    FAILS(wait(NULL), ECHILD);
}

static void die_with_parent(void)
{
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    read_once();
}

static void fork_from_a_spare_thread(int unused)
{
    (void)unused;
    compute_for_ms(15);
    pid_t child = start_child(die_with_parent);
    sleep_ms(1500);
    CHECK_ZERO(waitpid(child, NULL, WNOHANG));
    OK(kill(child, SIGTERM));
    expect_killed(child, SIGTERM);
}

CASE(parent_death_signal_waits_for_the_parent)
{
    channel = pipe_channel();
    run_group(6, fork_from_a_spare_thread);
}

static void load_and_unload(int unused)
{
    (void)unused;
    for (int i = 0; i < ROUNDS; i++) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        CHECK(library);
        double (*root)(double) = dlsym(library, "sqrt");
        usleep(100);
        CHECK_EQ(root(49), 7);
        CHECK_ZERO(dlclose(library));
    }
}

CASE(dlopen_from_many_threads)
{
    run_group(6, load_and_unload);
}

CASE(second_copy_of_libc)
{
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    CHECK(libc);
    pid_t (*other_gettid)(void) = dlsym(libc, "gettid");
    ssize_t (*other_read)(int, void *, size_t) = dlsym(libc, "read");
    CHECK_EQ(other_gettid(), gettid());
    channel = pipe_channel();
    start(put_later);
    CHECK_EQ(other_read(channel.near, &(char){0}, 1), 1);
}

CASE(sigchld_goes_to_the_thread_that_forked)
{
    on_signal(SIGCHLD, count_signal, SA_RESTART);
    expect_exit(start_child(settle), 0);
    WAIT_UNTIL(signals_counted());
    CHECK_EQ(last_signalled_thread(), gettid());
}

static void run_a_child(void)
{
    expect_exit(start_child(do_nothing), 0);
}

static void enter_user_namespace(void)
{
    _exit(unshare(CLONE_NEWUSER) != 0);
}

MAIN_CASE(alone_again_after_a_thread_has_forked)
{
    int status;
    OK(waitpid(start_child(enter_user_namespace), &status, 0));
    require(status == 0, "user namespaces");
    run_thread(run_a_child);
    WAIT_UNTIL(unshare(CLONE_NEWUSER) == 0);
}
