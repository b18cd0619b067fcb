/* What handlers see and may do, faults, and default actions. */
#include "tests/behaviour/check.h"

#include <execinfo.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ALTERNATE_SIZE = 64 * 1024, PAGE = 4096, UD2_SIZE = 2, AUTODISARM = INT32_MIN };
static struct channel channel;
static __thread sigjmp_buf escape;
static __thread stack_t alternate;
static atomic_bool done;
static char *volatile page;

MAIN_CASE(actions_read_back)
{
    const int numbers[] = {SIGUSR1, SIGSYS, SIGSEGV, SIGTRAP, SIGURG, SIGRTMAX};
    const int flags = SA_RESTART | SA_NODEFER;
    struct sigaction action;
    on_signal(SIGHUP, count_signal, 0);
    run_thread(do_nothing);
    OK(sigaction(SIGHUP, NULL, &action));
    CHECK(action.sa_handler == count_signal);
    for (int i = 0; i < LENGTH(numbers); i++) {
        OK(sigaction(numbers[i],
                     &(struct sigaction){
                         .sa_handler = count_signal, .sa_flags = flags, .sa_mask = only_signal(SIGSYS)},
                     &action));
        CHECK(action.sa_handler == SIG_DFL);
        OK(sigaction(numbers[i], NULL, &action));
        CHECK(action.sa_handler == count_signal && sigismember(&action.sa_mask, SIGSYS));
        CHECK_EQ(action.sa_flags & (flags | SA_SIGINFO | SA_ONSTACK), flags);
        CHECK_ZERO(raise(numbers[i]));
        CHECK_EQ(signals_counted(), i + 1);
    }
    FAILS(sigaction(SIGKILL, &action, NULL), EINVAL);
}

static void expect_handler_mask(int number)
{
    CHECK(is_blocked(number) && is_blocked(SIGUSR2));
    CHECK_ZERO(raise(SIGUSR2));
    CHECK_ZERO(signals_counted());
    block_signal(SIGHUP);
}

CASE(mask_during_and_after_a_handler)
{
    on_signal(SIGUSR2, count_signal, 0);
    OK(sigaction(SIGUSR1,
                 &(struct sigaction){.sa_handler = expect_handler_mask, .sa_mask = only_signal(SIGUSR2)},
                 NULL));
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_EQ(signals_counted(), 1);
    CHECK(!is_blocked(SIGUSR1) && !is_blocked(SIGHUP));
}

static void raise_again(int number)
{
    count_signal(number);
    if (signals_counted() < 5)
        CHECK_ZERO(raise(number));
    CHECK_EQ(signals_counted(), 5);
}

CASE(nodefer_nests)
{
    on_signal(SIGUSR1, raise_again, SA_NODEFER);
    CHECK_ZERO(raise(SIGUSR1));
}

CASE(resethand_runs_once)
{
    on_signal(SIGWINCH, count_signal, SA_RESETHAND);
    CHECK_ZERO(raise(SIGWINCH));
    CHECK_ZERO(raise(SIGWINCH));
    CHECK_EQ(signals_counted(), 1);
    CHECK(signal(SIGWINCH, SIG_DFL) == SIG_DFL);
}

static void edit_saved_mask(int number, siginfo_t *info, void *context)
{
    sigset_t *mask = &((ucontext_t *)context)->uc_sigmask;
    CHECK(info->si_code == SI_TKILL && info->si_pid == getpid());
    CHECK(sigismember(mask, SIGHUP) && !sigismember(mask, number) && !sigismember(mask, SIGTERM));
    sigaddset(mask, SIGUSR2);
}

CASE(context_holds_the_mask)
{
    block_signal(SIGHUP);
    on_signal_info(SIGUSR1, edit_saved_mask, 0);
    CHECK_ZERO(raise(SIGUSR1));
    CHECK(is_blocked(SIGUSR2) && is_blocked(SIGHUP));
}

static void read_forever(void)
{
    char byte;
    FAILS(read(pipe_channel().near, &byte, 1), EINTR);
}

static void expect_own_stack(int number, siginfo_t *info, void *context)
{
    char *saved = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
    char *here = __builtin_frame_address(0);
    (void)number, (void)info;
    CHECK(here < saved && saved - here < ALTERNATE_SIZE);
}

CASE(context_holds_the_interrupted_stack)
{
    on_signal_info(SIGUSR1, expect_own_stack, 0);
    interrupt_and_join(start(read_forever), SIGUSR1);
}

static void *volatile outer_frame;

static void expect_outer_frame(int number)
{
    void *frames[64];
    int count = backtrace(frames, LENGTH(frames));
    bool found = !outer_frame;
    (void)number;
    for (int i = 0; i < count; i++)
        found |= frames[i] == outer_frame;
    CHECK(found);
}

static void read_under_known_frame(void)
{
    outer_frame = __builtin_return_address(0);
    read_forever();
    outer_frame = NULL;
}

CASE(handler_unwinds_through_a_blocked_call)
{
    expect_outer_frame(0); /* Loads the unwinder, which is not safe in a handler. */
    on_signal(SIGUSR1, expect_outer_frame, 0);
    interrupt_and_join(start(read_under_known_frame), SIGUSR1);
}

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void jump_out_of_reads(void)
{
    for (volatile int round = 0; round < 5; round++) {
        if (sigsetjmp(escape, 1) == 0) {
            unblock_signal(SIGUSR1);
            expect(channel.near, "never");
        }
        CHECK(is_blocked(SIGUSR1));
    }
    done = true;
    expect(channel.near, "x");
}

static void put_when_done(void)
{
    WAIT_UNTIL(done);
    settle();
    put(channel.far, "x");
}

CASE(handler_jumps_out_of_a_blocked_call)
{
    channel = pipe_channel();
    block_signal(SIGUSR1);
    on_signal(SIGUSR1, jump_out, SA_RESTART);
    start(put_when_done);
    interrupt_and_join(start(jump_out_of_reads), SIGUSR1);
}

static void block_in_handler(int number)
{
    count_signal(number);
    sleep_ms(1);
    expect(channel.near, "handler");
    done = true;
}

static void read_after_handler(void)
{
    expect(channel.near, "x");
}

CASE(handler_blocks_on_the_same_descriptor)
{
    channel = pipe_channel();
    on_signal(SIGUSR1, block_in_handler, SA_RESTART);
    pthread_t reader = start(read_after_handler);
    settle();
    CHECK_ZERO(pthread_kill(reader, SIGUSR1));
    WAIT_UNTIL(signals_counted());
    settle();
    put(channel.far, "handler");
    put_when_done();
    join(reader);
}

static sem_t posted;

static void post(int number)
{
    (void)number;
    OK(sem_post(&posted));
}

static void await_post(void)
{
    OK(sem_wait(&posted));
}

CASE(handler_wakes_the_wait_that_it_interrupted)
{
    OK(sem_init(&posted, 0, 0));
    on_signal(SIGUSR1, post, SA_RESTART);
    pthread_t waiter = start(await_post);
    settle();
    CHECK_ZERO(pthread_kill(waiter, SIGUSR1));
    join(waiter);
}

static stack_t current_alternate(void)
{
    stack_t stack;
    OK(sigaltstack(NULL, &stack));
    return stack;
}

static void install_alternate(int flags)
{
    CHECK_EQ(current_alternate().ss_flags, SS_DISABLE);
    alternate = (stack_t){.ss_sp = malloc(ALTERNATE_SIZE), .ss_size = ALTERNATE_SIZE, .ss_flags = flags};
    OK(sigaltstack(&alternate, NULL));
}

static bool on_alternate(void)
{
    return (size_t)((char *)__builtin_frame_address(0) - (char *)alternate.ss_sp) < alternate.ss_size;
}

static void sleep_on_alternate(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    sleep_ms(2);
    CHECK(on_alternate());
    CHECK(((ucontext_t *)context)->uc_stack.ss_sp == alternate.ss_sp);
    CHECK_EQ(current_alternate().ss_flags, SS_ONSTACK);
    FAILS(sigaltstack(&alternate, NULL), EPERM);
}

static void expect_normal_stack(int number)
{
    (void)number;
    CHECK(!on_alternate());
}

static void use_own_alternate(int unused)
{
    (void)unused;
    install_alternate(0);
    settle();
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_ZERO(raise(SIGUSR2));
    CHECK(current_alternate().ss_sp == alternate.ss_sp);
}

MAIN_CASE(alternate_stacks_are_per_thread)
{
    install_alternate(0);
    on_signal_info(SIGUSR1, sleep_on_alternate, SA_ONSTACK);
    on_signal(SIGUSR2, expect_normal_stack, 0);
    run_group(8, use_own_alternate);
    CHECK_ZERO(raise(SIGUSR1));
    FAILS(sigaltstack(&(stack_t){.ss_sp = alternate.ss_sp, .ss_size = 1}, NULL), ENOMEM);
}

static void expect_disarmed(int number)
{
    (void)number;
    CHECK(on_alternate());
    CHECK_EQ(current_alternate().ss_flags, SS_DISABLE);
}

CASE(alternate_stack_disarms_itself)
{
    install_alternate(AUTODISARM);
    on_signal(SIGUSR1, expect_disarmed, SA_ONSTACK);
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_EQ(current_alternate().ss_flags, AUTODISARM);
}

static int recurse(volatile char *above)
{
    volatile char frame[256] = {*above};
    return done ? 0 : recurse(frame) + frame[0];
}

static void overflow(void)
{
    recurse(&(char){0});
}

static void jump_from_alternate(int number)
{
    CHECK(on_alternate());
    jump_out(number);
}

static void survive_overflows(int unused)
{
    (void)unused;
    install_alternate(0);
    for (volatile int round = 0; round < 2; round++) {
        if (sigsetjmp(escape, 1) == 0)
            overflow();
        sleep_ms(1);
    }
}

CASE(stack_overflow_is_caught)
{
    on_signal(SIGSEGV, jump_from_alternate, SA_ONSTACK);
    run_group(4, survive_overflows);
}

static void repair_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    CHECK(info->si_addr == page && info->si_code == SEGV_ACCERR);
    sleep_ms(1);
    OK(mprotect(page, PAGE, PROT_READ | PROT_WRITE));
    count_signal(number);
}

static void touch_protected_page(void)
{
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
}

CASE(fault_handler_repairs_and_resumes)
{
    on_signal_info(SIGSEGV, repair_page, 0);
    touch_protected_page();
    CHECK_EQ(last_signalled_thread(), gettid());
}

CASE(bus_error_past_the_end_of_a_file)
{
    page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, pattern_file(0), 0);
    on_signal(SIGBUS, jump_out, 0);
    if (sigsetjmp(escape, 1) == 0)
        CHECK_EQ(*(volatile char *)page, -1);
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK_EQ(info->si_addr, registers[REG_RIP]);
    registers[REG_RIP] += UD2_SIZE;
    registers[REG_RAX] = number;
}

CASE(handler_edits_registers)
{
    long result;
    on_signal_info(SIGILL, skip_instruction, 0);
    on_signal(SIGTRAP, count_signal, 0);
    __asm__ volatile("ud2; int3" : "=a"(result) : : "memory");
    CHECK_EQ(result, SIGILL);
    CHECK_EQ(signals_counted(), 1);
}

static void (*last_act)(void);

static void act_on_a_thread(void)
{
    run_thread(last_act);
}

static void expect_death(void (*act)(void), int number)
{
    last_act = act;
    expect_killed(start_child(act_on_a_thread), number);
}

static void fault_while_blocked(void)
{
    on_signal(SIGSEGV, count_signal, 0);
    block_signal(SIGSEGV);
    touch_protected_page();
}

static void unblock_fatal_signal(void)
{
    block_signal(SIGTERM);
    CHECK_ZERO(raise(SIGTERM));
    put(channel.far, "alive");
    unblock_signal(SIGTERM);
}

static void kill_parked_thread(void)
{
    pthread_t parked = start(pause_forever);
    settle();
    pthread_kill(parked, SIGQUIT);
    pause_forever();
}

static void write_to_broken_pipe(void)
{
    channel = pipe_channel();
    OK(close(channel.near));
    put(channel.far, "x");
}

static void raise_sigsys(void)
{
    raise(SIGSYS);
}

CASE(death_by_abort)
{
    expect_death(abort, SIGABRT);
}
CASE(death_by_fault)
{
    expect_death(touch_protected_page, SIGSEGV);
}
CASE(death_by_blocked_fault)
{
    expect_death(fault_while_blocked, SIGSEGV);
}
CASE(death_by_stack_overflow)
{
    expect_death(overflow, SIGSEGV);
}
CASE(death_by_broken_pipe)
{
    expect_death(write_to_broken_pipe, SIGPIPE);
}
CASE(death_by_sigsys)
{
    expect_death(raise_sigsys, SIGSYS);
}
CASE(death_by_signal_to_a_parked_thread)
{
    expect_death(kill_parked_thread, SIGQUIT);
}
CASE(death_waits_for_unblocking)
{
    channel = pipe_channel();
    expect_death(unblock_fatal_signal, SIGTERM);
    CHECK(poll_one(channel.near, POLLIN, 0));
}

static void read_once(void)
{
    put(channel.near, "ready");
    expect(channel.near, "x");
}

static void poll_once(void)
{
    put(channel.near, "ready");
    CHECK_EQ(poll_one(channel.near, POLLIN, FOREVER_MS), POLLIN);
}

static pid_t start_ready_child(void (*act)(void))
{
    channel = unix_channel();
    last_act = act;
    pid_t child = start_child(act_on_a_thread);
    expect(channel.far, "ready");
    settle();
    return child;
}

CASE(death_by_signal_from_outside)
{
    pid_t child = start_ready_child(read_once);
    OK(kill(child, SIGTERM));
    expect_killed(child, SIGTERM);
}

static void stop_and_continue(void (*act)(void))
{
    pid_t child = start_ready_child(act);
    int status;
    OK(kill(child, SIGSTOP));
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    OK(kill(child, SIGCONT));
    CHECK_EQ(waitpid(child, &status, WCONTINUED), child);
    CHECK(WIFCONTINUED(status));
    settle();
    put(channel.far, "x");
    expect_exit(child, 0);
}

CASE(stop_and_continue_during_read)
{
    stop_and_continue(read_once);
}
CASE(stop_and_continue_during_poll)
{
    stop_and_continue(poll_once);
}

static void stop_self(void)
{
    OK(setpgid(0, 0));
    CHECK_ZERO(raise(SIGTSTP));
}

CASE(thread_stops_the_whole_process)
{
    int status;
    last_act = stop_self;
    pid_t child = start_child(act_on_a_thread);
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK_EQ(status, W_STOPCODE(SIGTSTP));
    OK(kill(child, SIGCONT));
    expect_exit(child, 0);
}
