/* A program to look at. It sets up the scene that its argument names, prints "ready" and waits. */
#include <arpa/inet.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : error(EXIT_FAILURE, errno, "not true: %s", #condition))

struct actor {
    const char *name;
    void (*act)(void);
};

struct cue {
    struct actor actor;
    sem_t *started;
};

static sem_t ping, pong;
static pthread_barrier_t both_hold;
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;
static int quiet_pipe[2];

static void *perform(void *argument)
{
    struct cue cue = *(struct cue *)argument;
    prctl(PR_SET_NAME, cue.actor.name);
    sem_post(cue.started);
    cue.actor.act();
    return NULL;
}

static pthread_t start(const char *name, void (*act)(void))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)128 * 1024);
    sem_t started;
    sem_init(&started, 0, 0);
    struct cue cue = {{name, act}, &started};
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, perform, &cue) == 0);
    sem_wait(&started);
    return thread;
}

static void idle(void)
{
    char byte;
    REQUIRE(read(quiet_pipe[0], &byte, 1) == 1);
}

static void transfer(void)
{
    int amount = 42;
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&ledger);
    printf("moved %d\n", amount);
}

static void audit(void)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&accounts);
}

static void deadlock(void)
{
    start("teller", transfer);
    start("auditor", audit);
    for (int i = 0; i < 3; i++)
        start("idler", idle);
}

static void robust_deadlock(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&accounts, &attributes);
    pthread_mutex_init(&ledger, &attributes);
    deadlock();
}

static void audit_patiently(void)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_timedlock(&accounts, &(struct timespec){.tv_sec = time(NULL) + 1000});
}

static void timed_cycle(void)
{
    start("teller", transfer);
    start("auditor", audit_patiently);
}

static void browse(void)
{
    pthread_rwlock_rdlock(&catalogue);
}

static void close_shop(void)
{
    pthread_rwlock_wrlock(&catalogue);
    pthread_join(start("browser", browse), NULL);
}

static void join_deadlock(void)
{
    start("closer", close_shop);
}

static void await_client(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    REQUIRE(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    printf("port %d\n", ntohs(address.sin_port));
    recv(accept(listener, NULL, NULL), &address, 1, 0);
}

static void poll_two(void)
{
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    poll((struct pollfd[]){{pair[0], POLLIN, 0}, {quiet_pipe[0], POLLIN, 0}}, 2, -1);
}

static void nap(void)
{
    sleep(1000);
}

static void await_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sigwaitinfo(&set, NULL);
}

static void lock_file_twice(void)
{
    for (int i = 0; i < 2; i++)
        REQUIRE(flock(open("lockfile", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0);
}

static void get_bound(void)
{
    REQUIRE(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}) == 0);
}

static void lower_priority(void)
{
    get_bound();
    idle();
}

static void handle_slowly(int number)
{
    (void)number;
    idle();
}

__attribute__((always_inline)) static inline void raise_inlined(void)
{
    raise(SIGUSR1);
}

static void raise_signal(void)
{
    signal(SIGUSR1, handle_slowly);
    raise_inlined();
}

static void waits(void)
{
    start("reader", await_client);
    start("poller", poll_two);
    start("sleeper", nap);
    start("sigwaiter", await_signal);
    start("locker", lock_file_twice);
    start("batch", lower_priority);
    start("handler", raise_signal);
}

static void spin(void)
{
    for (volatile bool forever = true; forever;) {
    }
}

static void spinner(void)
{
    start("idler", idle);
    start("sleeper", nap);
    start("spinner", spin);
}

/* No signal has a handler, so any failure here is harm from outside. */
static void serve_ball(void)
{
    for (unsigned rally = 1;; rally++) {
        REQUIRE(sem_post(&ping) == 0 && sem_wait(&pong) == 0);
        REQUIRE(usleep(200) == 0 && poll(NULL, 0, rally % 16 == 0) == 0);
        if (rally % 16 == 0)
            puts("rally");
    }
}

static void return_ball(void)
{
    for (;;)
        REQUIRE(sem_wait(&ping) == 0 && sem_post(&pong) == 0);
}

static void rally(void)
{
    start("returner", return_ball);
    start("server", serve_ball);
}

static void rally_and_spin(void)
{
    rally();
    start("spinner", spin);
}

static void compute_briefly(void)
{
    for (volatile int i = 0; i < 200000; i++) {
    }
}

/* Linux fails these calls with EINTR if a tracer so much as stops the thread. */
static void wait_touchily(void)
{
    int epoll = epoll_create1(0), pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 1000}, sizeof(struct timeval));
    sigset_t none;
    sigemptyset(&none);
    for (char byte;;) {
        compute_briefly();
        REQUIRE(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0);
        compute_briefly();
        REQUIRE(sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 300000}) < 0 && errno == EAGAIN);
        compute_briefly();
        REQUIRE(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN);
    }
}

static void wait_touchily_bound(void)
{
    get_bound();
    wait_touchily();
}

static void touchy(void)
{
    rally_and_spin();
    start("touchy", wait_touchily);
    for (int i = 0; i < 3; i++)
        start("touchy bound", wait_touchily_bound);
}

static void serve_flat_out(void)
{
    for (;;)
        REQUIRE(sem_post(&ping) == 0 && sem_wait(&pong) == 0);
}

static void flood(void)
{
    start("returner", return_ball);
    start("server", serve_flat_out);
}

static void touch_locks(void)
{
    pthread_mutex_lock(&accounts);
    sched_yield();
    pthread_mutex_unlock(&accounts);
    pthread_mutex_lock(&ledger);
    usleep(10);
    pthread_mutex_unlock(&ledger);
}

static void *work_briefly(void *unused)
{
    touch_locks();
    return unused;
}

static void hire_and_fire(void)
{
    for (pthread_t thread;;)
        REQUIRE(pthread_create(&thread, NULL, work_briefly, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void churn(void)
{
    for (int i = 0; i < 8; i++)
        start("employer", hire_and_fire);
}

static void crowd(void)
{
    for (int i = 0; i < 10000; i++)
        start("idler", idle);
}

static void names(void)
{
    prctl(PR_SET_NAME, "a\"b\\c\nd");
    start("\033[2J\033]0;x\a", idle);
    start("\xff\xc2\x9b%s%n", idle);
    start("线程", idle);
}

static void fall(int number)
{
    *(volatile int *)(long)number = 0;
}

static void crash(void)
{
    deadlock();
    signal(SIGUSR1, fall);
}

/* Its unwind rule for the return address is DW_OP_skip -3, which jumps to itself. */
static void mislead(void)
{
    __asm__(".cfi_escape 0x16, 16, 3, 0x2f, 0xfd, 0xff");
    idle();
}

static void endless_rule(void)
{
    start("misleader", mislead);
}

static void run_generated(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    REQUIRE(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0);
    printf("%lx %zx made_at_run_time\n", (unsigned long)page, sizeof code);
    ((void (*)(void (*)(void)))page)(idle);
}

static void generated(void)
{
    start("generated", run_generated);
}

static void everything(void)
{
    deadlock();
    waits();
    rally_and_spin();
}

static void alone(void)
{
}

int main(int argc, char **argv)
{
    static const struct actor scenes[] = {
        {"deadlock", deadlock},
        {"robust-deadlock", robust_deadlock},
        {"join-deadlock", join_deadlock},
        {"timed-cycle", timed_cycle},
        {"waits", waits},
        {"spinner", spinner},
        {"rally", rally},
        {"rally-and-spin", rally_and_spin},
        {"touchy", touchy},
        {"flood", flood},
        {"churn", churn},
        {"crowd", crowd},
        {"names", names},
        {"crash", crash},
        {"endless-rule", endless_rule},
        {"generated", generated},
        {"everything", everything},
        {"alone", alone},
    };
    const struct actor *scene = scenes, *end = scenes + sizeof scenes / sizeof *scenes;
    while (scene < end && (argc != 2 || strcmp(scene->name, argv[1]) != 0))
        scene++;
    REQUIRE(scene < end && pipe(quiet_pipe) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    setlinebuf(stdout);
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    pthread_barrier_init(&both_hold, NULL, 2);
    scene->act();
    puts("ready");
    for (;;)
        pause();
}
