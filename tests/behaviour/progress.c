/* A thread that spins, computes or sits in the kernel never stops other threads, timers or I/O. */
#include "tests/behaviour/check.h"

#include <linux/userfaultfd.h>
#include <mqueue.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sem.h>

/* More hogs than any run has workers. */
enum { HOGS = 6, PAGE = 4096, ROUNDS = 20 };
static atomic_int hogging;
static atomic_bool released;
static struct channel channel;
static void (*hog)(void);
static int object;

static void echo(void)
{
    expect(channel.far, "ping");
    sleep_ms(1);
    put(channel.far, "pong");
}

static void be_a_hog(int unused)
{
    (void)unused;
    hogging++;
    hog();
}

static void others_progress_beside(void (*body)(void), void (*release)(void))
{
    hog = body;
    channel = unix_channel();
    start_group(HOGS, be_a_hog);
    WAIT_UNTIL(hogging == HOGS);
    pthread_t peer = start(echo);
    sleep_ms(1);
    put(channel.near, "ping");
    expect(channel.near, "pong");
    join(peer);
    released = true;
    release();
    join_group();
}

static void spin(void)
{
    while (!released) {
    }
}

static void spin_with_yields(void)
{
    while (!released)
        sched_yield();
}

static void spin_with_quick_calls(void)
{
    while (!released)
        getppid();
}

static void spin_with_polls(void)
{
    while (!released)
        poll_one(channel.near, POLLPRI, 0);
}

static void spin_with_io(void)
{
    struct channel own = pipe_channel();
    while (!released) {
        put(own.far, "x");
        expect(own.near, "x");
    }
}

static void spin_with_signals_blocked(void)
{
    OK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, sizeof(long)));
    spin();
}

static void spin_in_handler(int number)
{
    (void)number;
    spin();
}

static void raise_and_spin(void)
{
    on_signal(SIGUSR1, spin_in_handler, 0);
    CHECK_ZERO(raise(SIGUSR1));
}

static void spin_with_threads(void)
{
    while (!released)
        run_thread(do_nothing);
}

CASE(beside_spinning)
{
    others_progress_beside(spin, do_nothing);
}
CASE(beside_yielding)
{
    others_progress_beside(spin_with_yields, do_nothing);
}
CASE(beside_quick_calls)
{
    others_progress_beside(spin_with_quick_calls, do_nothing);
}
CASE(beside_polling)
{
    others_progress_beside(spin_with_polls, do_nothing);
}
CASE(beside_io_that_never_waits)
{
    others_progress_beside(spin_with_io, do_nothing);
}
CASE(beside_spinning_with_signals_blocked)
{
    others_progress_beside(spin_with_signals_blocked, do_nothing);
}
CASE(beside_spinning_in_handlers)
{
    others_progress_beside(raise_and_spin, do_nothing);
}
CASE(beside_endless_hand_offs)
{
    others_progress_beside(spin_with_threads, do_nothing);
}

static pthread_spinlock_t spinlock;

static void pass_spinlock(void)
{
    CHECK_ZERO(pthread_spin_lock(&spinlock));
    CHECK_ZERO(pthread_spin_unlock(&spinlock));
}

static void drop_spinlock(void)
{
    CHECK_ZERO(pthread_spin_unlock(&spinlock));
}

CASE(holder_of_a_spin_lock)
{
    CHECK_ZERO(pthread_spin_init(&spinlock, 0));
    CHECK_ZERO(pthread_spin_lock(&spinlock));
    others_progress_beside(pass_spinlock, drop_spinlock);
}

static void pass_file_lock(void)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", object);
    int own = OK(open(path, O_RDWR));
    OK(fcntl(own, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    OK(close(own));
}

static void drop_file_lock(void)
{
    OK(fcntl(object, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}));
}

CASE(beside_file_locks)
{
    object = pattern_file(1);
    OK(fcntl(object, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    others_progress_beside(pass_file_lock, drop_file_lock);
}

static void sync_file(void)
{
    int file = pattern_file(PAGE);
    while (!released) {
        put(file, "x");
        OK(fsync(file));
    }
}

CASE(beside_fsync)
{
    others_progress_beside(sync_file, do_nothing);
}

static void await_removal(void)
{
    CHECK(semop(object, &(struct sembuf){.sem_op = -1}, 1) == -1 && errno != EINTR);
}

static void remove_semaphore(void)
{
    OK(semctl(object, 0, IPC_RMID));
}

CASE(beside_system_v_semaphores)
{
    object = semget(IPC_PRIVATE, 1, 0600);
    require(object >= 0, "System V semaphores");
    others_progress_beside(await_removal, remove_semaphore);
}

static void receive_message(void)
{
    CHECK_EQ(mq_receive(object, &(char){0}, 1, NULL), 1);
}

static void send_messages(void)
{
    for (int i = 0; i < HOGS; i++)
        OK(mq_send(object, "x", 1, 0));
}

CASE(beside_message_queues)
{
    char name[32];
    snprintf(name, sizeof name, "/progress-%d", getpid());
    object =
        mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    require(object >= 0, "message queues");
    OK(mq_unlink(name));
    others_progress_beside(receive_message, send_messages);
}

static char *slow_page;

static void touch_slow_page(void)
{
    CHECK_ZERO(*(volatile char *)slow_page);
}

static void supply_page(void)
{
    OK(ioctl(object, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = {(uintptr_t)slow_page, PAGE}}));
}

/* Stands in for a mapped file on a slow disk. */
CASE(beside_page_faults)
{
    object = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    require(object >= 0, "userfaultfd");
    slow_page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(ioctl(object, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    OK(ioctl(object, UFFDIO_REGISTER,
             &(struct uffdio_register){.range = {(uintptr_t)slow_page, PAGE},
                                       .mode = UFFDIO_REGISTER_MODE_MISSING}));
    others_progress_beside(touch_slow_page, supply_page);
}

static sem_t wanted;

static void answer_each_post(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        OK(sem_wait(&wanted));
        hogging++;
    }
}

CASE(thread_woken_by_one_that_then_spins)
{
    OK(sem_init(&wanted, 0, 0));
    start(answer_each_post);
    for (int round = 1; round <= ROUNDS; round++) {
        usleep(100);
        OK(sem_post(&wanted));
        while (hogging < round) {
        }
    }
}

static void release(void)
{
    released = true;
}

MAIN_CASE(thread_started_by_one_that_then_spins)
{
    start(release);
    spin();
}

static void release_after_io(void)
{
    expect(channel.near, "x");
    settle();
    release();
}

CASE(io_and_timers_behind_a_spinner)
{
    channel = pipe_channel();
    start(release_after_io);
    settle();
    put(channel.far, "x");
    spin();
}
