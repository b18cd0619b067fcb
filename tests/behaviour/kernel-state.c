/* State that the kernel keeps per thread reaches that thread, those that it starts, and no others. */
#include "tests/behaviour/check.h"

#include <glob.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { NOBODY = 65534, OBSERVERS = 6, ROUNDS = 10 };
static long (*observe)(void);
static void (*change)(void);
static long original;
static long changed;
static atomic_int target;
static atomic_bool done;
static struct channel channel;

static void keep_seeing(long expected)
{
    for (int i = 0; i < ROUNDS; i++) {
        CHECK_EQ(observe(), expected);
        usleep(200);
    }
}

static void see_original(int unused)
{
    (void)unused;
    while (!done)
        keep_seeing(original);
    keep_seeing(original);
}

static void see_changed(void)
{
    keep_seeing(changed);
}

static void change_and_pass_on(void)
{
    change();
    changed = observe();
    CHECK(changed != original);
    see_changed();
    run_thread(see_changed);
    expect_exit(start_child(see_changed), 0);
}

static void stays_with_the_thread(void (*changer)(void), long (*observer)(void))
{
    change = changer;
    observe = observer;
    original = observe();
    start_group(OBSERVERS, see_original);
    run_thread(change_and_pass_on);
    done = true;
    join_group();
    run_group(OBSERVERS, see_original);
}

static cpu_set_t affinity(void)
{
    cpu_set_t set;
    OK(sched_getaffinity(0, sizeof set, &set));
    return set;
}

static long cpu_count(void)
{
    cpu_set_t set = affinity();
    return CPU_COUNT(&set);
}

static cpu_set_t this_cpu(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(OK(sched_getcpu()), &set);
    return set;
}

static void pin(void)
{
    cpu_set_t set = this_cpu();
    OK(sched_setaffinity(0, sizeof set, &set));
    settle();
    CHECK(CPU_ISSET(sched_getcpu(), &set));
}

CASE_WITH(affinity, MAY_BIND)
{
    require(cpu_count() > 1, "two CPUs");
    stays_with_the_thread(pin, cpu_count);
}

static void expect_pinned(void)
{
    WAIT_UNTIL(done);
    CHECK_EQ(cpu_count(), 1);
}

CASE_WITH(affinity_set_by_another_thread, MAY_BIND)
{
    cpu_set_t set = this_cpu();
    pthread_attr_t attributes;
    original = cpu_count();
    pthread_attr_init(&attributes);
    CHECK_ZERO(pthread_attr_setaffinity_np(&attributes, sizeof set, &set));
    pthread_t pinned_at_birth = start_with(&attributes, expect_pinned);
    pthread_t pinned_later = start(expect_pinned);
    settle();
    CHECK_ZERO(pthread_setaffinity_np(pinned_later, sizeof set, &set));
    done = true;
    join(pinned_at_birth);
    join(pinned_later);
    CHECK_EQ(cpu_count(), original);
}

static long niceness(void)
{
    return getpriority(PRIO_PROCESS, 0);
}

static void be_nicer(void)
{
    OK(setpriority(PRIO_PROCESS, gettid(), (int)niceness() + 1));
}

CASE_WITH(nice, MAY_BIND)
{
    require(niceness() < PRIO_MAX - 1, "room to be nicer");
    stays_with_the_thread(be_nicer, niceness);
}

static long policy(void)
{
    return OK(sched_getscheduler(0));
}

static void become_batch(void)
{
    CHECK_ZERO(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}));
}

CASE_WITH(scheduling_class, MAY_BIND)
{
    stays_with_the_thread(become_batch, policy);
}

static long folder(void)
{
    struct stat status;
    OK(stat(".", &status));
    return (long)(status.st_ino ^ status.st_dev << 32);
}

static void unshare_folder(void)
{
    OK(unshare(CLONE_FS));
    OK(chdir("/proc"));
}

CASE_WITH(unshared_folder, MAY_BIND)
{
    stays_with_the_thread(unshare_folder, folder);
}

static long is_open(void)
{
    return fcntl(target, F_GETFD) >= 0;
}

static void unshare_descriptors(void)
{
    OK(unshare(CLONE_FILES));
    CHECK_ZERO(poll_one(pipe_channel().near, POLLIN, 1));
    OK(close(target));
}

CASE_WITH(unshared_descriptors, MAY_BIND)
{
    target = OK(fcntl(0, F_DUPFD, 100));
    stays_with_the_thread(unshare_descriptors, is_open);
}

static long timer_slack(void)
{
    return prctl(PR_GET_TIMERSLACK);
}

static void loosen_timers(void)
{
    OK(prctl(PR_SET_TIMERSLACK, timer_slack() + 1000));
}

CASE_WITH(timer_slack, MAY_BIND)
{
    stays_with_the_thread(loosen_timers, timer_slack);
}

static void require_root(void)
{
    require(geteuid() == 0, "root");
}

static long user(void)
{
    return geteuid();
}

static void raw_setuid(void)
{
    OK(syscall(SYS_setresuid, -1, NOBODY, -1));
}

CASE_WITH(raw_setuid, MAY_BIND)
{
    require_root();
    stays_with_the_thread(raw_setuid, user);
}

static long capabilities(void)
{
    struct __user_cap_data_struct data[2] = {0};
    OK(syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, data));
    return data[0].effective;
}

static void drop_capabilities(void)
{
    struct __user_cap_data_struct none[2] = {0};
    OK(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, gettid()}, none));
}

CASE_WITH(capabilities, MAY_BIND)
{
    require_root();
    stays_with_the_thread(drop_capabilities, capabilities);
}

static void spin_until_done(void)
{
    while (!done) {
    }
    CHECK_EQ(geteuid(), NOBODY);
}

static void expect_no_root_thread(void)
{
    glob_t files;
    CHECK_ZERO(glob("/proc/self/task/*/status", 0, NULL, &files));
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char status[4096] = "";
        int fd = open(files.gl_pathv[i], O_RDONLY);
        if (fd < 0 || read(fd, status, sizeof status - 1) <= 0)
            continue;
        CHECK(strstr(status, "Uid:\t65534\t65534\t65534\t65534\n"));
        CHECK(strstr(status, "Gid:\t65534\t65534\t65534\t65534\n"));
        CHECK(strstr(status, "Groups:\t65534 \n"));
    }
}

static void outlive_parent(void)
{
    OK(close(channel.far));
    expect(channel.near, "");
}

static void wait_for_a_child(void)
{
    channel = pipe_channel();
    expect_exit(start_child(outlive_parent), 0);
}

CASE(setuid_reaches_every_kernel_thread)
{
    require_root();
    start(pause_forever);
    start(wait_for_a_child);
    pthread_t spinner = start(spin_until_done);
    settle();
    OK(setgroups(1, &(gid_t){NOBODY}));
    OK(setgid(NOBODY));
    OK(setuid(NOBODY));
    expect_no_root_thread();
    FAILS(setuid(0), EPERM);
    done = true;
    join(spinner);
    expect_no_root_thread();
}

static void sleep_undisturbed(int unused)
{
    (void)unused;
    while (!done)
        run_thread(settle);
}

CASE(seteuid_back_and_forth_under_churn)
{
    require_root();
    start_group(OBSERVERS, sleep_undisturbed);
    for (int i = 0; i < 10 * ROUNDS; i++) {
        OK(seteuid(i % 2 ? 0 : NOBODY));
        CHECK_EQ(geteuid(), i % 2 ? 0 : NOBODY);
    }
    done = true;
    join_group();
}

static void put_later(void)
{
    compute_for_ms(5);
    settle();
    put(channel.far, "x");
}

static void use_threads(void)
{
    channel = unix_channel();
    pthread_t writer = start(put_later);
    expect(channel.near, "x");
    join(writer);
}

static void enter_empty_root(void)
{
    char root[] = P_tmpdir "/root-XXXXXX";
    require_root();
    CHECK(mkdtemp(root));
    OK(chdir(root));
    OK(rmdir(root));
    OK(chroot("."));
}

CASE(chroot_with_threads)
{
    enter_empty_root();
    use_threads();
    expect_exit(start_child(use_threads), 0);
}

MAIN_CASE(chroot_before_threads)
{
    enter_empty_root();
    use_threads();
}

static void install_filter(int number, unsigned action, unsigned flags)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_ZERO(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){LENGTH(code), code}));
}

static long may_ask_for_group(void)
{
    return syscall(SYS_getpgid, 0) >= 0;
}

static void forbid_asking(void)
{
    install_filter(SYS_getpgid, SECCOMP_RET_ERRNO | EPERM, 0);
}

CASE_WITH(seccomp_on_one_thread, MAY_BIND)
{
    stays_with_the_thread(forbid_asking, may_ask_for_group);
}

static void see_forbidden(int unused)
{
    (void)unused;
    WAIT_UNTIL(done);
    FAILS(getpgid(0), EPERM);
}

CASE_WITH(seccomp_on_all_threads, MAY_BIND)
{
    start_group(OBSERVERS, see_forbidden);
    install_filter(SYS_getpgid, SECCOMP_RET_ERRNO | EPERM, SECCOMP_FILTER_FLAG_TSYNC);
    done = true;
    join_group();
}

CASE_WITH(seccomp_applies_to_calls_that_block, MAY_BIND)
{
    install_filter(SYS_clock_nanosleep, SECCOMP_RET_ERRNO | EPERM, 0);
    FAILS(usleep(1), EPERM);
}

CASE_WITH(seccomp_kills_for_calls_never_made, MAY_BIND)
{
    const int unused[] = {SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_epoll_ctl, SYS_preadv2,
                          SYS_pwritev2,   SYS_recvfrom,    SYS_sendto,       SYS_tgkill};
    for (int i = 0; i < LENGTH(unused); i++)
        install_filter(unused[i], SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
    use_threads();
}

static void emulate(int number, siginfo_t *info, void *context)
{
    CHECK_EQ(info->si_syscall, SYS_getpgid);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = number;
}

CASE_WITH(seccomp_trap_reaches_the_handler, MAY_BIND)
{
    on_signal_info(SIGSYS, emulate, 0);
    install_filter(SYS_getpgid, SECCOMP_RET_TRAP, 0);
    CHECK_EQ(getpgid(0), SIGSYS);
}

AFTER_EXEC(under_a_filter)
{
    use_threads();
    FAILS(getpgid(0), EPERM);
}

MAIN_CASE(seccomp_inherited_through_exec)
{
    forbid_asking();
    exec_self("under_a_filter", environ);
}

CASE_WITH(ptrace_stays_with_the_tracer, MAY_BIND)
{
    pid_t child = start_child(pause_forever);
    bool allowed = ptrace(PTRACE_SEIZE, child, 0, 0) == 0;
    for (int i = 0; allowed && i < ROUNDS; i++) {
        run_thread(do_nothing);
        OK(ptrace(PTRACE_INTERRUPT, child, 0, 0));
        CHECK_EQ(waitpid(child, NULL, 0), child);
        usleep(200);
        OK(ptrace(PTRACE_CONT, child, 0, 0));
    }
    OK(kill(child, SIGKILL));
    expect_killed(child, SIGKILL);
    require(allowed, "ptrace");
}

CASE_WITH(io_uring_stays_with_its_issuer, MAY_BIND)
{
    int ring =
        (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = IORING_SETUP_SINGLE_ISSUER});
    require(ring >= 0, "io_uring");
    for (int i = 0; i < 3; i++) {
        use_threads();
        OK(syscall(SYS_io_uring_register, ring, IORING_REGISTER_PERSONALITY, NULL, 0));
    }
}

static void become_nobody(int unused)
{
    (void)unused;
    OK(seteuid(NOBODY));
}

CASE(seteuid_from_a_handler_that_blocks_everything)
{
    require_root();
    struct sigaction action = {.sa_handler = become_nobody};
    memset(&action.sa_mask, UINT8_MAX, sizeof action.sa_mask);
    OK(sigaction(SIGUSR1, &action, NULL));
    CHECK_ZERO(raise(SIGUSR1));
    OK(seteuid(0));
    CHECK_EQ(geteuid(), 0);
}
